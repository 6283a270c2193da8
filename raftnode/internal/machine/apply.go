package machine

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

// decide puts an entry's requests to the rules of its format, and stages their events.
func (m *Machine) decide(e entry) Outcome {
	results := make([]world.Result, len(e.requests))
	for i, request := range e.requests {
		var events []world.Event
		results[i], events = rules.Apply(m.writer.State(), e.stamp, request)
		m.writer.Append(events, e.seed)
	}
	return Outcome{Results: results, Seq: m.writer.State().Seq()}
}
