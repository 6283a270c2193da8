package runner

import (
	"maps"

	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

// rememberedBatches is how many batches' habits a runner keeps.
const rememberedBatches = 1024

// habits are what a batch's last run suggests of its next. A wrong guess only costs time.
type habits struct {
	// quick lets its calls share a round trip to a worker.
	quick bool
	// usesNamed says that it reads and writes just the cities that its arguments name.
	// A call then claims those before its first run, which saves a contended call that run.
	usesNamed bool
}

// learn has nothing to guess of a slow or broken script, whose calls would hold up others.
func (r *Runner) learn(draft *drafts.Draft, named claims.Needs, known habits) {
	var seen habits
	switch {
	case draft.Slow, draft.Failed():
	case draft.Failure != nil: // it was refused before it got to all its writes
		seen = habits{quick: !draft.Heavy, usesNamed: known.usesNamed}
	default:
		seen = habits{quick: !draft.Heavy, usesNamed: len(named) > 0 && maps.Equal(draft.Needs, named)}
	}
	if seen != known {
		r.habits.Add(draft.Batch.Name, seen)
	}
}
