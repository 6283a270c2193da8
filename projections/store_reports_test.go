package projections

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

func (store *testStore) stageReports(count int) {
	report := &world.StatsAdded{Player: "ada"}
	for range count {
		store.stage(report, world.Text{})
	}
}

// placeAmongReports records some placements, each after the same number of reports.
func (store *testStore) placeAmongReports(placements, reports int) {
	for n := range placements {
		store.stageReports(reports)
		store.placeAndEdit(nthPlot(n, "ada"), "town", 0)
	}
}

func (store *testStore) exceptReports(after, upTo world.Seq) (events []world.Event, err error) {
	for event, err := range store.EventsExceptReports(after, upTo) {
		if err != nil {
			return events, err
		}
		events = append(events, *event)
	}
	return events, nil
}

func TestLeavingOutReportsGivesWhatAPlainReadDoes(t *testing.T) {
	store, random := newTestStore(t), rand.New(rand.NewPCG(1, 2))
	for n := 0; int(store.Seq()) < 3*len(store.reports); n++ {
		if n == 300 {
			store.reopen() // which forgets the reports so far
		}
		store.stageReports(random.IntN(2) * random.IntN(60))
		store.placeAndEdit(nthPlot(n, "ada"), "town", random.IntN(2))
	}
	store.stageReports(5)
	store.check(store.writer.Commit(nil))
	store.stage(&world.CityPlaced{Plot: nthPlot(3000, "ada")}, world.Text{}) // not committed

	var log []world.Event
	for _, record := range store.collect(store.EventLog().Scan(0)) {
		event, err := record.Open()
		store.check(err)
		log = append(log, event)
	}
	for round := range 2000 {
		after := world.Seq(random.IntN(len(log) + 2))
		upTo := after + world.Seq(random.IntN(100))
		if round == 0 {
			after, upTo = 0, lastPossibleSeq
		}
		var want []world.Event
		for _, event := range log {
			if after < event.Seq && event.Seq <= upTo && event.Change.Type() != "stats_added" {
				want = append(want, event)
			}
		}
		if got, err := store.exceptReports(after, upTo); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("after %d and up to %d there are %d events and the error %v, want %d events", after, upTo, len(got), err, len(want))
		}
	}
}

func TestRecentReportsAreNotDecodedAndOtherDamageIsAnError(t *testing.T) {
	store := newTestStore(t)
	store.history.Stop()
	store.placeAmongReports(3, 1)
	damage := func(seq world.Seq) { store.check(store.db.Set(eventlog.Key(seq), []byte{1, 0xff}, nil)) }
	damage(2)
	damage(4)
	if events, err := store.exceptReports(1, 7); err != nil || len(events) != 3 {
		t.Errorf("around damaged reports there are %d events and the error %v, want the 3 placements", len(events), err)
	}
	damage(5)
	if events, err := store.exceptReports(1, 7); err == nil || len(events) != 1 {
		t.Errorf("up to a damaged placement there are %d events and the error %v, want one and an error", len(events), err)
	}
}

// BenchmarkFollowingTheLog reads ten events at a time, as the streams do, of a log with one placement to thirty reports.
func BenchmarkFollowingTheLog(b *testing.B) {
	store := newTestStore(b)
	store.history.Stop()
	store.placeAmongReports(100, 30)
	for _, name := range []string{"reports remembered", "reports forgotten"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for after := world.Seq(0); b.Loop(); after = (after + 10) % store.Seq() {
				if _, err := store.exceptReports(after, after+10); err != nil {
					b.Fatal(err)
				}
			}
		})
		store.reports = recentReports{}
	}
}
