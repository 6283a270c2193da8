package eventlog

import (
	"bytes"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"example.com/cadastre/eventlog/world"
)

// The oracle is Certificate Transparency's tree, which shares no code with ours.
func TestRootsAndProofsAreThoseOfRFC6962(t *testing.T) {
	const size = 4<<lowestStoredLevel + 9
	db, oracle := logOf(t, size), testonly.New(rfc6962.DefaultHasher)
	same := func(what string, low, high world.Seq, got []Hash, gotErr error, want [][]byte, wantErr error) {
		t.Helper()
		var joined []byte
		for _, hash := range got {
			joined = append(joined, hash[:]...)
		}
		if gotErr != nil || wantErr != nil || !bytes.Equal(joined, bytes.Join(want, nil)) {
			t.Fatalf("%s %d of %d is %x, %v; want %x, %v", what, low, high, got, gotErr, want, wantErr)
		}
	}
	var streamed Tree
	same("the root", 0, 0, []Hash{streamed.Root()}, nil, [][]byte{oracle.Hash()}, nil)
	for high := world.Seq(1); high <= size; high++ {
		oracle.AppendData([]byte(testRecord(high).Leaf))
		streamed.Add(testRecord(high).Leaf)
		stored, err := Root(db, high)
		same("the root", high, high, []Hash{stored, streamed.Root()}, err, [][]byte{oracle.Hash(), oracle.Hash()}, nil)

		for _, low := range []world.Seq{1, 2, high/2 + 1, 63, 64, 65, 128, max(1, high-1), high} {
			if low > high {
				continue
			}
			got, err := ProveInclusion(db, low, high)
			want, wantErr := oracle.InclusionProof(uint64(low-1), uint64(high))
			same("the inclusion of", low, high, got, err, want, wantErr)
			got, err = ProveConsistency(db, low, high)
			want, wantErr = oracle.ConsistencyProof(uint64(low), uint64(high))
			same("the consistency of", low, high, got, err, want, wantErr)
		}
	}
}

func TestNoProofOfWhatTheLogLacks(t *testing.T) {
	db := logOf(t, 70)
	for _, span := range [][2]world.Seq{{0, 70}, {71, 70}, {1, 71}, {1, 128}} {
		if _, err := ProveInclusion(db, span[0], span[1]); err == nil {
			t.Errorf("the log of 70 proves the inclusion of %d in %d", span[0], span[1])
		}
		if _, err := ProveConsistency(db, span[0], span[1]); err == nil {
			t.Errorf("the log of 70 proves the consistency of %d with %d", span[0], span[1])
		}
	}
	if _, err := Root(db, 71); err == nil {
		t.Error("the log of 70 has a root for 71")
	}
}
