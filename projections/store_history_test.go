package projections

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

func TestTheIndexReportsDamageAndRecovers(t *testing.T) {
	store := newTestStore(t)
	store.history.Stop()
	store.placeAndEdit(nthPlot(0, "ada"), "town", 20)
	row := (&rows.Source{DB: store.db}).Read(string(eventlog.Key(9)))
	store.check(store.db.Set(eventlog.Key(9), []byte{1, 0xff}, nil))
	store.startHistory()
	if err := store.awaitHistory(t.Context()); err == nil || store.HistorySeq() >= 9 {
		t.Fatalf("the index is at %d, past a damaged event: %v", store.HistorySeq(), err)
	}
	store.check(store.db.Set(eventlog.Key(9), []byte(row), nil))
	_ = store.awaitHistory(t.Context()) // It may get the error of an attempt that was under way.
	store.check(store.awaitHistory(t.Context()))
}

func TestAWaitForTheIndexEndsWithItsContext(t *testing.T) {
	store := newTestStore(t)
	store.history.Stop()
	store.placeAndEdit(nthPlot(0, "ada"), "town", 20)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := store.StatsAt(ctx, 20); !errors.Is(err, context.Canceled) {
		t.Errorf("the stats give %v", err)
	}
}

func TestAMomentIsTheLastEventByThen(t *testing.T) {
	store := newTestStore(t)
	store.placeAndEdit(nthPlot(0, "ada"), "town", 6) // Three events to a second, eight in all.
	for text, want := range map[string]string{
		"5":                             "5",
		"1970-01-01T00:00:00Z":          "3",
		"1970-01-01t00:00:00.9999z":     "3",
		"1970-01-01T02:00:01+02:00":     "6",
		"2030-01-01T00:00:00Z":          "8",
		"1969-12-31T23:59:59.999+00:00": "the world did not exist yet: its first event is of 1970-01-01T00:00:00Z",
		"0":                             "neither",
		"-1":                            "neither",
		"2030-01-01":                    "neither",
	} {
		moment, err := ParseMoment(text)
		var seq world.Seq
		if err == nil {
			seq, err = store.SeqAt(moment)
		}
		if err == nil && fmt.Sprint(seq) != want || err != nil && (len(want) == 1 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s is event %d, %v; want %s", text, seq, err, want)
		}
	}
}
