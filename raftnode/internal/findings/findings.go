// Package findings is what a node knows to be wrong with itself, and what follows
// from that. Any part of the node notes a finding here; none is looked for here.
package findings

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

// A Condition names a kind of finding. Package raftnode says what each means.
type Condition string

// The conditions.
const (
	Diverged  Condition = "diverged"
	Damaged   Condition = "damaged"
	Repairing Condition = "repairing"
	DiskLow   Condition = "disk_low"
	Clock     Condition = "clock"
)

// ErrRemoved is the refusal of a node that its cluster has taken out.
var ErrRemoved = world.Reject(world.Unavailable, "this node is not a member of its cluster")

// Findings are what a node knows to be wrong with itself. Each text says how, and is empty if all is well.
type Findings struct {
	// A node that has diverged is known to be the wrong one, and stays so until it
	// is repaired. One that is disputed differs from a voter, with no majority on either side.
	Diverged, Disputed string

	Damage     string
	Halted     bool // the state takes no entry
	LogDamaged bool
	LogLost    bool // Raft has met that damage, and cannot go on

	// Withdrawn keeps the node out of Raft, while its log is not to be trusted.
	Withdrawn bool

	// A node claims its turn to be repaired, and is repairing once the copy is on its way.
	Claiming, Repairing bool
	Unrepaired          string // why the last try failed

	Removed                  bool
	DiskLow, Skew, TimeAhead string
	// Draining is no fault: the node has been told to stop.
	Draining bool

	// Repairs counts those that have ended.
	Repairs uint64
}

// Condition returns the gravest, and what to tell the operator.
func (f *Findings) Condition() (Condition, string) {
	const diverged, damaged = "the node has diverged from its cluster, and serves nothing: ", "the node's data is damaged: "
	switch {
	case f.Repairing && f.Cause() == "":
		return Repairing, "the node has taken a copy from a sound peer, and is catching up"
	case f.Repairing:
		return Repairing, "the node is taking a copy from a sound peer, because " + f.Cause()
	case f.Diverged != "":
		return Diverged, diverged + f.Diverged + f.outlook()
	case f.Disputed != "":
		return Diverged, diverged + f.Disputed + `. No majority says which is right, so nothing is overwritten: start the other voters, or take the wrong node out with "cadastre cluster remove"`
	case f.Damage != "":
		return Damaged, damaged + f.Damage + f.outlook()
	case f.DiskLow != "":
		return DiskLow, f.DiskLow
	case f.Skew != "" || f.TimeAhead != "":
		return Clock, cmp.Or(f.Skew, f.TimeAhead)
	}
	return "", ""
}

// Cause returns why the node needs a repair, if it does.
func (f *Findings) Cause() string { return cmp.Or(f.Diverged, f.Damage) }

// ForgetCause is for a state that has been replaced.
func (f *Findings) ForgetCause() {
	f.Diverged, f.Disputed, f.Damage, f.Halted, f.LogDamaged, f.LogLost, f.Withdrawn = "", "", "", false, false, false, false
}

func (f *Findings) outlook() string {
	if f.Unrepaired == "" {
		return ""
	}
	return ". It is not repaired yet: " + f.Unrepaired
}

// NeedsMajority reports whether the node's own log cannot be trusted, so that
// only the others can say what has been committed.
func (f *Findings) NeedsMajority() bool { return f.Diverged != "" || f.LogDamaged }

// IsSound reports whether the node's state is good to copy.
func (f *Findings) IsSound() bool { return f.Cause() == "" && f.Disputed == "" && !f.Repairing }

// Refusal returns why the node's state is not to be read, if it is not.
func (f *Findings) Refusal() error {
	switch {
	case f.Repairing:
		return world.Reject(world.Unavailable, "this node is being repaired; ask another")
	case f.Diverged != "" || f.Disputed != "":
		return world.Reject(world.Unavailable, "this node's history differs from its peers'; ask another")
	}
	return nil
}

// Standstill returns why the node's state does not move on with its cluster, if it does not.
func (f *Findings) Standstill() error {
	switch {
	case f.Refusal() != nil:
		return f.Refusal()
	case f.Halted:
		return world.Reject(world.Unavailable, "this node's data is damaged, and it takes no write until it is repaired")
	case f.Removed:
		return ErrRemoved
	}
	return nil
}

// An Unfitness is how bad a leader a node would be. Nodes tell it to each other.
type Unfitness int

// The degrees of unfitness, from none to the worst.
const (
	Fit Unfitness = iota
	unfitByClock
	unfitByDamage
	unfitByDisk
	UnableToLead
)

// Unfitness returns that of the gravest finding.
func (f *Findings) Unfitness() Unfitness {
	switch {
	case f.Diverged != "" || f.Halted || f.Repairing:
		return UnableToLead
	case f.DiskLow != "":
		return unfitByDisk
	case f.Damage != "":
		return unfitByDamage
	case f.Skew != "":
		return unfitByClock
	}
	return Fit
}

// Withdraw takes the node out of Raft.
func (f *Findings) Withdraw() { f.Withdrawn = true }
