// Package compare decides, from what nodes say of themselves, whether they hold
// one history and whom to believe if they do not. It makes no call of its own.
package compare

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
)

// A Witness is one node's account of its state.
type Witness struct {
	ID    string
	Voter bool
	machine.Mark
	Digests []machine.Digest
	// Root returns the Merkle root of its first events, up to Seq of them.
	Root func(size world.Seq) (eventlog.Hash, error)
}

// Difference says how two nodes contradict each other, and is empty if they do
// not. One that is merely behind contradicts nobody.
func Difference(a, b Witness) (string, error) {
	size := min(a.Seq, b.Seq)
	rootA, err := a.Root(size)
	if err != nil {
		return "", err
	}
	rootB, err := b.Root(size)
	switch {
	case err != nil:
		return "", err
	case rootA != rootB:
		return fmt.Sprintf("the Merkle root at event %d is %.6x on %s and %.6x on %s", size, rootA, a.ID, rootB, b.ID), nil
	case overtakes(a.Mark, b.Mark) || overtakes(b.Mark, a.Mark):
		return fmt.Sprintf("%s has %d events after entry %d of term %d, and %s has %d after entry %d of term %d",
			a.ID, a.Seq, a.Index, a.Term, b.ID, b.Seq, b.Index, b.Term), nil
	}
	for _, one := range a.Digests {
		for _, other := range b.Digests {
			if one.Index == other.Index && version(one) == version(other) && one != other {
				return fmt.Sprintf("the digest of the views after entry %d is %.15s on %s and %.15s on %s", one.Index, one.Value, a.ID, other.Value, b.ID), nil
			}
		}
	}
	return "", nil
}

// overtakes reports whether a has got further than b with no more entries.
func overtakes(a, b machine.Mark) bool {
	return a.Index <= b.Index && (a.Seq > b.Seq || a.Term > b.Term)
}

func version(digest machine.Digest) string {
	prefix, _, _ := strings.Cut(digest.Value, ":")
	return prefix
}

// A Verdict is how one node stands among the voters.
type Verdict struct {
	// Backed means that a majority agrees with it, itself included.
	Backed bool
	// Outvoted means that a majority differs from it, and agrees among itself.
	Outvoted bool
	// Difference is one that it has with a voter, if it has any.
	Difference string
}

// Judge compares a node with the peers that have answered. One that cannot be
// compared abstains, and still counts among the voters.
func Judge(self Witness, peers []Witness, voters int) Verdict {
	var verdict Verdict
	var agreeing int
	var differing []Witness
	for _, peer := range append(slices.Clip(peers), self) {
		if !peer.Voter {
			continue
		}
		switch how, err := Difference(self, peer); {
		case err != nil:
		case how == "":
			agreeing++
		default:
			verdict.Difference, differing = how, append(differing, peer)
		}
	}
	verdict.Backed = agreeing > voters/2
	verdict.Outvoted = largestParty(differing) > voters/2
	return verdict
}

// largestParty counts the most nodes that agree with the furthest among them.
func largestParty(nodes []Witness) (largest int) {
	for _, furthest := range nodes {
		party := 0
		for _, node := range nodes {
			if node.Index > furthest.Index {
				continue
			}
			if how, err := Difference(furthest, node); how == "" && err == nil {
				party++
			}
		}
		largest = max(largest, party)
	}
	return largest
}
