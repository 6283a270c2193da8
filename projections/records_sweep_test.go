package projections

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

func TestListsStopPassingOverDeletedRecords(t *testing.T) {
	t.Parallel()
	const count = 5000
	for prefix, list := range map[string]world.RecordRange{
		recordPrefix:    {Collection: "offers"},
		ownRecordPrefix: {Collection: "offers", Owner: "ada", Reverse: true},
	} {
		store := newTestStore(t)
		offer := func(n int) world.OwnedRecord {
			return world.OwnedRecord{RecordID: world.RecordID{Collection: "offers", Key: fmt.Sprintf("%05d", n)}, Owner: "ada"}
		}
		for n := range count {
			store.stage(&world.RecordPut{OwnedRecord: offer(n)}, world.Text{})
		}
		store.check(store.writer.Commit(nil))
		for n := range count {
			store.stage(&world.RecordDeleted{OwnedRecord: offer(n)}, world.Text{})
		}
		store.check(store.writer.Commit(nil))

		for deadline := time.Now().Add(time.Minute); store.rowsPassedUnder(prefix) > count/2; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("a list of %+v still passes over %d rows", list, store.rowsPassedUnder(prefix))
			}
			store.check(store.Read(func(v *View) error {
				for record := range v.GameRecords(list) {
					t.Errorf("%s was deleted", record.ID)
				}
				return nil
			}))
		}
	}
}

func (store *testStore) rowsPassedUnder(prefix string) uint64 {
	scan, err := store.db.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: []byte(prefix + "\xff")})
	store.check(err)
	defer scan.Close()
	scan.First()
	return scan.Stats().InternalStats.PointCount
}
