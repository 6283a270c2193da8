package machine

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
)

func TestAnEntryThatMeetsDamageHaltsTheStateAndCutsNoLog(t *testing.T) {
	r, logs := newRig(t), history(t, 2)
	var noise strings.Builder
	for i := range 5000 {
		noise.WriteString(string(rune(0x4e00 + i*7919%20000)))
	}
	for index := uint64(3); index <= 5; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: 2, Data: entryOf(t, &world.Place{Name: "Oakford", Data: world.JSON(`{"a":"` + noise.String() + `"}`)})})
	}
	r.ApplyBatch(logs)
	must(t, r.store.Load().DB().Flush())
	paths, err := r.Files()
	must(t, errors.Join(err, r.Close(), r.dir.Close()))
	// The second half of the table is the cities' rows, which a start does not read.
	table, err := r.disk.OpenReadWrite(paths[len(paths)-1])
	must(t, err)
	content, err := io.ReadAll(table)
	must(t, err)
	_, err = table.WriteAt([]byte{^content[len(content)*3/4]}, int64(len(content)*3/4))
	must(t, errors.Join(err, table.Close()))
	r.open()
	var told []bool
	r.options.Damaged = func(_ error, writable bool) { told = append(told, writable) }

	for index, command := range []world.Command{&world.Edit{Target: world.Target{Spot: world.Spot{2: {X: 1}}}, Name: "Ashford"}, &world.Place{Name: "Elmford"}} {
		if answer := r.Apply(&raft.Log{Index: 6 + uint64(index), Term: 2, Data: entryOf(t, command)}); answer != any(ErrHalted) {
			t.Fatalf("%T got %v", command, answer)
		}
	}
	r.expect(5, 4)
	if _, err := r.Snapshot(); err == nil || len(told) != 1 || told[0] {
		t.Fatalf("a snapshot: %v; told of damage: %v", err, told)
	}
}

func TestDigestsAreTakenAtTheSameEntryHoweverEntriesAreBatched(t *testing.T) {
	logs := history(t, 8)
	logs[4].Data = NewDigestEntry(Format, 1000)
	together, apart := newRig(t), newRig(t)
	together.ApplyBatch(logs)
	apart.ApplyBatch(logs[:5])
	var taken [][]Digest
	for _, r := range []*rig{together, apart} {
		r.digests.running.Wait()
		digests, _ := r.Digests()
		taken = append(taken, digests)
	}
	if len(taken[0]) != 1 || taken[0][0].Index != 5 || taken[0][0] != taken[1][0] || together.Seq() == apart.Seq() {
		t.Fatalf("took %v", taken)
	}
}
