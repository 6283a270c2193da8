package raftnode

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
)

// A Condition is something that is wrong with a node.
type Condition string

// The conditions.
const (
	Diverged  Condition = "diverged"  // its history or its views differ from its peers'
	Damaged   Condition = "damaged"   // some of what it stores cannot be read
	Repairing Condition = "repairing" // it is taking a copy from a sound peer
	DiskLow   Condition = "disk_low"  // it has less room than it is told to keep
	Clock     Condition = "clock"     // its clock is far from its peers', or behind log time
)

var conditions = []Condition{Diverged, Damaged, Repairing, DiskLow, Clock}

// findings are what a node knows to be wrong with itself. Each text says how, and is empty if all is well.
type findings struct {
	// A node that has diverged is known to be the wrong one, and stays so until it
	// is repaired. One that is disputed differs from a voter, with no majority on either side.
	diverged, disputed string

	damage     string
	halted     bool // the state takes no entry
	logDamaged bool
	logLost    bool // Raft has met that damage, and cannot go on

	// withdrawn keeps the node out of Raft, while its log is not to be trusted.
	withdrawn bool

	// A node claims its turn to be repaired, and is repairing once the copy is on its way.
	claiming, repairing bool
	unrepaired          string // why the last try failed

	removed                  bool
	diskLow, skew, timeAhead string
}

// condition returns the gravest, and what to tell the operator.
func (f *findings) condition() (Condition, string) {
	const diverged, damaged = "the node has diverged from its cluster, and serves nothing: ", "the node's data is damaged: "
	switch {
	case f.repairing && f.cause() == "":
		return Repairing, "the node has taken a copy from a sound peer, and is catching up"
	case f.repairing:
		return Repairing, "the node is taking a copy from a sound peer, because " + f.cause()
	case f.diverged != "":
		return Diverged, diverged + f.diverged + f.outlook()
	case f.disputed != "":
		return Diverged, diverged + f.disputed + `. No majority says which is right, so nothing is overwritten: start the other voters, or take the wrong node out with "cadastre cluster remove"`
	case f.damage != "":
		return Damaged, damaged + f.damage + f.outlook()
	case f.diskLow != "":
		return DiskLow, f.diskLow
	case f.skew != "" || f.timeAhead != "":
		return Clock, cmp.Or(f.skew, f.timeAhead)
	}
	return "", ""
}

func (f *findings) cause() string { return cmp.Or(f.diverged, f.damage) }

// forgetCause is for a state that has been replaced.
func (f *findings) forgetCause() {
	f.diverged, f.disputed, f.damage, f.halted, f.logDamaged, f.logLost, f.withdrawn = "", "", "", false, false, false, false
}

func (f *findings) outlook() string {
	if f.unrepaired == "" {
		return ""
	}
	return ". It is not repaired yet: " + f.unrepaired
}

// needsMajority reports whether the node's own log cannot be trusted, so that
// only the others can say what has been committed.
func (f *findings) needsMajority() bool { return f.diverged != "" || f.logDamaged }

func (f *findings) isSound() bool { return f.cause() == "" && f.disputed == "" && !f.repairing }

// refusal returns why the node's state is not to be read, if it is not.
func (f *findings) refusal() error {
	switch {
	case f.repairing:
		return world.Reject(world.Unavailable, "this node is being repaired; ask another")
	case f.diverged != "" || f.disputed != "":
		return world.Reject(world.Unavailable, "this node's history differs from its peers'; ask another")
	}
	return nil
}

// standstill returns why the node's state does not move on with its cluster, if it does not.
func (f *findings) standstill() error {
	switch {
	case f.refusal() != nil:
		return f.refusal()
	case f.halted:
		return world.Reject(world.Unavailable, "this node's data is damaged, and it takes no write until it is repaired")
	case f.removed:
		return errRemoved
	}
	return nil
}

// An unfitness is how bad a leader a node would be. Nodes tell it to each other.
type unfitness int

const (
	fit unfitness = iota
	unfitByClock
	unfitByDamage
	unfitByDisk
	unableToLead
)

func (f *findings) unfitness() unfitness {
	switch {
	case f.diverged != "" || f.halted || f.repairing:
		return unableToLead
	case f.diskLow != "":
		return unfitByDisk
	case f.damage != "":
		return unfitByDamage
	case f.skew != "":
		return unfitByClock
	}
	return fit
}

// health keeps a node's findings, and tells of their changes.
type health struct {
	logger *slog.Logger
	alive  context.Context
	found  atomic.Pointer[findings]

	mu        sync.Mutex
	following context.Context
	unfollow  context.CancelCauseFunc
}

func newHealth(alive context.Context, logger *slog.Logger) *health {
	h := &health{logger: logger, alive: alive}
	h.found.Store(new(findings))
	h.following, h.unfollow = context.WithCancelCause(alive)
	return h
}

// now returns the findings, which must not be changed.
func (h *health) now() *findings { return h.found.Load() }

func (h *health) note(change func(*findings)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, after := *h.now(), *h.now()
	if change(&after); after == before {
		return
	}
	h.found.Store(&after)
	if reason := after.standstill(); reason != nil {
		h.unfollow(reason)
	} else if before.standstill() != nil {
		h.following, h.unfollow = context.WithCancelCause(h.alive)
	}

	was, _ := before.condition()
	switch is, problem := after.condition(); {
	case is == "" && was == DiskLow:
		h.logger.Info("the disk has room again")
	case is == "" && was != "":
		h.logger.Info("the node is sound again", "was", string(was))
	case is == Repairing && was != is:
		h.logger.Warn(problem, "condition", string(is))
	case is != was || is != Repairing && after.cause() != before.cause():
		h.logger.Error(problem, "condition", string(is))
	}
}

func (h *health) followingContext() context.Context {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.following
}
