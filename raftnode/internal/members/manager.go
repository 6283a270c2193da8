// Package members is who belongs to a cluster: joining, leaving, votes, and the
// choice of a successor to the lead. Any node takes a change, and the leader makes it.
package members

import (
	"context"
	"log/slog"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

// These calls ask and answer in JSON. Builds of different ages make them, so add fields, and change none.
const (
	statusCall = "status"
	changeCall = "change"
)

// Options are what a Manager is told of its node.
type Options struct {
	Self            transport.Member
	NonVoter        bool
	ElectionTimeout time.Duration
	Logger          *slog.Logger
	// Status says how the node is.
	Status func() Status
	// Barrier returns once all that was committed before the call has been applied by the leader.
	Barrier func(context.Context) (world.Seq, error)
}

// A Manager keeps the membership. It is safe for concurrent use.
type Manager struct {
	engine   *consensus.Engine
	calls    *transport.Calls
	findings *findings.Record
	tasks    *tasks.Group
	options  Options
	// reconfiguring admits one change of membership at a time.
	reconfiguring chan struct{}
}

// New returns a Manager, whose Handlers the node must serve.
func New(engine *consensus.Engine, calls *transport.Calls, found *findings.Record, group *tasks.Group, options Options) *Manager {
	return &Manager{engine, calls, found, group, options, make(chan struct{}, 1)}
}

// Handlers returns the calls that members make about each other.
func (m *Manager) Handlers() map[string]transport.Handler {
	handlers := AnswerStatus(m.options.Status)
	handlers[changeCall] = m.answerChange
	return handlers
}
