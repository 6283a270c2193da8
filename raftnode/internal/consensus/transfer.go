package consensus

import (
	"context"

	"github.com/hashicorp/raft"
)

// Each stage of a handover may take so many election timeouts.
const handOverTimeouts = 2

// TransferLead passes the lead to a voter. It does without Raft's own transfer,
// which may never clear its flag after a timeout: the node then refuses all
// writes whenever it leads (hashicorp/raft#696).
func (e *Engine) TransferLead(ctx context.Context, successor raft.Server) error {
	running, patience := e.Raft(), handOverTimeouts*e.options.ElectionTimeout
	term := running.CurrentTerm()
	deposed := func() bool { return running.State() != raft.Leader || running.CurrentTerm() != term }

	// An entry in flight when the lead passes would have an unknown outcome.
	preparing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	release, err := e.Entries.Hold(preparing)
	if err != nil {
		return err
	}
	defer release()
	err = WaitFor(preparing, func() bool {
		matched, _ := e.transport.Matched(successor.ID, patience)
		return deposed() || matched >= running.LastIndex()
	})
	if err != nil || deposed() {
		return err
	}

	electing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() { _ = e.transport.AskToLead(successor) }() // only its effect counts
	// The requests that are held back must find the lead gone, or they would be proposed here.
	return WaitFor(electing, func() bool { return deposed() && !e.Leadership().Mine })
}
