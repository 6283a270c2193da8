package machine

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

// logOf makes an entry of each list of commands, after one that founds a world with a full city.
func logOf(t *testing.T, format byte, entries ...[]world.Command) (logs []*raft.Log) {
	full := objectOf(world.MaxDataBytes)
	founding := []world.Command{&world.CreateWorld{ID: "w"}, &world.Place{Name: "Oakford", Owner: "ada", Data: full, Private: full}}
	for i, commands := range append([][]world.Command{founding}, entries...) {
		logs = append(logs, &raft.Log{Index: uint64(i + 1), Term: 1, Data: NewEntry(format, 1000, appended(t, commands))})
	}
	return logs
}

func appended(t *testing.T, commands []world.Command) (encoded []byte) {
	for _, command := range commands {
		var err error
		encoded, _, err = AppendRequest(encoded, &world.Request{Actor: world.System, Command: command})
		must(t, err)
	}
	return encoded
}

func transfers(count int) (commands []world.Command) {
	for i := range count {
		commands = append(commands, &world.Transfer{Owner: world.PlayerID(fmt.Sprint("p", i))})
	}
	return commands
}

func (r *rig) root() eventlog.Hash {
	root, err := r.Root(r.Seq())
	must(r.t, err)
	return root
}

// onWrite calls a function with each line of a log.
type onWrite func(line string)

func (f onWrite) Write(line []byte) (int, error) { f(string(line)); return len(line), nil }

func TestALargeEntryOfFormat1IsCommittedInPartsAndSurvivesACrashBetweenThem(t *testing.T) {
	logs := logOf(t, 1, transfers(3), transfers(40), transfers(3))
	whole := newRig(t)
	whole.ApplyBatch(logs)

	defer func(before int) { maxPendingBytes = before }(maxPendingBytes)
	maxPendingBytes = 1 << 20
	r, crashes := newRig(t), 0
	for errCrash := errors.New("crash"); r.Applied() < 4; crashes++ {
		parts := 0
		r.options.Logger = slog.New(slog.NewTextHandler(onWrite(func(line string) {
			if pending := r.writer.PendingBytes(); pending > 2*maxPendingBytes {
				t.Errorf("%d bytes wait in memory", pending)
			}
			if parts += strings.Count(line, "in parts"); parts == 2 {
				panic(errCrash)
			}
		}), nil))
		func() {
			defer func() {
				if cause := recover(); cause != nil && cause != any(errCrash) {
					panic(cause)
				}
			}()
			r.ApplyBatch(logs)
		}()
		must(t, errors.Join(r.Close(), r.dir.Close()))
		r.open()
		if _, err := r.Checkpoint(fmt.Sprint("/copy", crashes)); errors.Is(err, errMidEntry) != (r.Applied() < 4) {
			t.Fatalf("at entry %d and event %d a snapshot gave %v", r.Applied(), r.Seq(), err)
		}
	}
	if crashes < 4 || r.root() != whole.root() || r.digest() != whole.digest() {
		t.Errorf("after %d crashes the log has %d events and the views %s; want %d and %s", crashes, r.Seq(), r.digest(), whole.Seq(), whole.digest())
	}
}

func TestAnEntryOfFormat2EndsAtItsCost(t *testing.T) {
	r := newRig(t)
	results := r.ApplyBatch(logOf(t, 2, transfers(100)))[1].(Outcome).Results
	const each = 4 * world.MaxDataBytes // the row, and the event's copy
	if want := rules.MaxEntryCost / each; len(results) != want || r.Seq() != world.Seq(2+want) {
		t.Errorf("%d requests left %d events; want %d", len(results), r.Seq()-2, want)
	}
	if cost := results[0].Cost; cost < each || cost > each+1000 {
		t.Errorf("a transfer costs %d", cost)
	}
}

func TestTheLeaderReckonsWithTheWorstInFormat1(t *testing.T) {
	list := []world.Command{&world.Group{Commands: transfers(1000)}}
	for _, c := range []struct {
		commands []world.Command
		want     int
	}{{slices.Repeat(list, 12), 1}, {transfers(6000), 511}, {slices.Repeat([]world.Command{&world.Place{}}, 6000), 6000}} {
		if first, count := Affordable(appended(t, c.commands)); count != c.want || !bytes.Equal(first, appended(t, c.commands[:count])) {
			t.Errorf("an entry takes %d of %T; want %d", count, c.commands[0], c.want)
		}
	}
}

func TestATimeThatCannotBeWrittenIsRefusedInEveryFormat(t *testing.T) {
	for format := byte(1); format <= Format; format++ {
		for _, offset := range []string{"+24:00", "-24:59", "+23:60"} {
			r, patch := newRig(t), world.JSON(`{"tokens_not_before":"1960-01-01T00:00:00`+offset+`"}`)
			results := r.ApplyBatch(logOf(t, format, []world.Command{&world.Configure{Patch: patch}, &world.Place{Name: "Elm"}}))[1].(Outcome).Results
			if got := appendCodes(nil, results); !slices.Equal(got, []string{"invalid at 2", "ok at 3"}) {
				t.Errorf("format %d, offset %s: %q", format, offset, got)
			}
			if _, err := world.DefaultSettings().Patch(patch); err == nil {
				t.Errorf("a file of settings may hold the offset %s", offset)
			}
		}
	}
}

func TestEachCommandNeedsTheOldestFormatThatKnowsIt(t *testing.T) {
	in := func(commands ...world.Command) world.Command { return &world.Group{Commands: commands} }
	deep := in()
	for range 20 {
		deep = in(deep)
	}
	for want, commands := range map[byte][]world.Command{
		0: {nil, in(nil), &world.Conditional{}, deep},
		1: {&world.Place{}, in(&world.RunBatch{Commands: []world.Command{&world.CancelTimer{}}}), &world.Configure{Patch: `{"stats":{"paused":{}}}`}, &world.Configure{Patch: "{"}},
		2: {&world.CancelTimer{}, in(&world.Place{}, in(&world.Step{})), &world.RunBatch{Commands: []world.Command{&world.RetryTimer{}}}, &world.Conditional{Command: &world.Place{}},
			&world.Configure{Patch: ` {"p\u0061used": false}`}, in(&world.Configure{Patch: `{"max_timers_per_player":null}`}), &world.CreateWorld{Settings: `{"paused":true}`}},
	} {
		for i, command := range commands {
			if _, got, err := AppendRequest(nil, &world.Request{Command: command}); got != want || (err != nil) != (want == 0) {
				t.Errorf("command %d, a %T, needs format %d (%v); want %d", i, command, got, err, want)
			}
		}
	}
}

func TestAnEntryThatCannotBeAppliedNamesTheWayOut(t *testing.T) {
	_, err := newRig(t).Replay([]*raft.Log{{Index: 7, Data: []byte{1, 2, 3}}})
	if err == nil || !strings.Contains(err.Error(), "cluster recover --skip-entry 7") {
		t.Errorf("got %v", err)
	}
}

func TestATimeThatWouldStopAnOldNodeIsKeptOutOfTheLog(t *testing.T) {
	harmless := []world.Command{&world.Place{Name: "Elm"}, &world.Configure{Patch: `{"tokens_not_before":"2020-01-01T00:00:00+23:59"}`}, &world.Configure{Patch: `{"tokens_not_before":null}`}}
	fatal := &world.Configure{Patch: `{"tokens_not_before":"2020-01-01T00:00:00+24:00"}`}
	screened, err := Screen(appended(t, append(harmless, fatal, &world.Group{Commands: []world.Command{fatal}})))
	must(t, err)
	e, err := parseEntry(NewEntry(1, 0, screened))
	if err != nil || len(e.requests) != 5 || !bytes.HasPrefix(screened, appended(t, harmless)) || bytes.Contains(screened, []byte("+24:00")) {
		t.Errorf("the log would get %q: %v", screened, err)
	}
}
