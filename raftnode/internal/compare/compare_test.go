package compare

import (
	"crypto/sha256"
	"errors"
	"strings"
	"testing"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
)

// witness reads a history as a letter for each entry. A dot is one with no
// event, "?" a node that cannot be read, and what follows a space its digest.
func witness(text string) Witness {
	entries, digest, _ := strings.Cut(text, " ")
	events := strings.ReplaceAll(entries, ".", "")
	w := Witness{Voter: true, Mark: machine.Mark{Index: uint64(len(entries)), Seq: world.Seq(len(events))}}
	if digest != "" {
		w.Digests = []machine.Digest{{Index: 1, Value: digest}}
	}
	w.Root = func(size world.Seq) (eventlog.Hash, error) {
		if events == "?" {
			return eventlog.Hash{}, errors.New("unreadable")
		}
		return sha256.Sum256([]byte(events[:size])), nil
	}
	return w
}

func TestWhoIsBelieved(t *testing.T) {
	for _, c := range []struct {
		nodes  string // the first is the one that is judged
		voters int
		want   string
	}{
		{"abc,abc,abc", 3, "backed"},
		{"abc,a,abcd", 3, "backed"},
		{"abc", 1, "backed"},
		{"abc", 3, "alone"},
		{"abx,abc,abcd", 3, "outvoted"},
		{"abc,abx,abcd", 3, "backed"},
		{"abx,ab.,ab..", 3, "outvoted"},
		{"ab..,abc,abc", 3, "outvoted"},
		{"abx,abc", 2, "disputed"},
		{"abx,abc", 3, "disputed"},
		{"abx,abc,?", 3, "disputed"},
		{"abx,abc,aby", 3, "disputed"},
		{"abx,abc,abc", 5, "disputed"},
		{"abx,abc,abc,aby,abx", 5, "disputed"},
		{"axx,ab,abc,aby", 5, "disputed"},
		{"abx,abc,abc,abcd,abx", 5, "outvoted"},
		{"?,abc,abc", 3, "alone"},
		{"abc v1:x,abc v1:y,abc v1:y", 3, "outvoted"},
		{"abc v1:x,abc v2:y,abc v2:y", 3, "backed"},
		{"abc v1:x,abc v1:y,abc", 3, "backed"},
	} {
		var nodes []Witness
		for text := range strings.SplitSeq(c.nodes, ",") {
			nodes = append(nodes, witness(text))
		}
		got := "alone"
		switch verdict := Judge(nodes[0], nodes[1:], c.voters); {
		case verdict.Outvoted && !verdict.Backed:
			got = "outvoted"
		case verdict.Backed && !verdict.Outvoted:
			got = "backed"
		case verdict.Difference != "":
			got = "disputed"
		}
		if got != c.want {
			t.Errorf("%s of %d voters: %s, want %s", c.nodes, c.voters, got, c.want)
		}
	}
}

func TestReadReplicasHaveNoSay(t *testing.T) {
	replica := witness("abx")
	replica.Voter = false
	if verdict := Judge(witness("abc"), []Witness{replica, replica}, 1); verdict != (Verdict{Backed: true}) {
		t.Errorf("the voter: %+v", verdict)
	}
	if verdict := Judge(replica, []Witness{witness("abc"), replica}, 1); !verdict.Outvoted {
		t.Errorf("a replica: %+v", verdict)
	}
}
