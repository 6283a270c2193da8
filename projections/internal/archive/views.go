package archive

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// viewsPartBytes is about how much of the rows goes into one object.
const viewsPartBytes = 8 << 20

// savedViews are the rows of the views at one commit, from which a restore folds on.
type savedViews struct {
	Number uint64    `json:"number"`
	Seq    world.Seq `json:"seq"`
	Time   int64     `json:"time"`   // as a world.Time
	Sealed world.Seq `json:"sealed"` // they hold the filters of the segments up to this event
	Rows   uint64    `json:"rows"`
	// Last is the object with the last rows. Each begins with the name of the one before, and each name ends in its object's hash.
	Last string `json:"last"`
}

// saveViews writes the views as they are now into a folder.
func (a *Archive) saveViews(ctx context.Context, folder string) (saved savedViews, err error) {
	err = a.host.Read(func(snapshot pebble.Reader, at Place) (err error) {
		saved = savedViews{Seq: at.Seq, Time: int64(at.Time)}
		source := &rows.Source{DB: snapshot}
		saved.Sealed, err = cursor(snapshot, filteredKey)
		source.Fail(err)
		plain, before, parts := []byte(rows.New().Text("")), "", uint64(0)
		endPart := func() {
			object := compress(nil, plain)
			parts++
			saved.Last = folder + inName(parts) + "-" + hashInName(object)
			source.Fail(a.objects.put(ctx, saved.Last, object))
			plain, before = rows.Writer(plain[:0]).Text(saved.Last), ""
		}
		for _, keys := range append([][2]string{{filteredKey, droppedKey}, {segmentPrefix, sweptKey}}, a.host.Views...) {
			for key, value := range source.Scan(keys[0], keys[1]) {
				if len(plain) >= viewsPartBytes {
					endPart()
				}
				if source.Err() != nil {
					return source.Err()
				}
				plain, before, saved.Rows = appendRow(plain, before, row{key, value}), key, saved.Rows+1
			}
		}
		if source.Err() == nil {
			endPart()
		}
		return source.Err()
	})
	return saved, err
}

// loadViews puts saved rows into the database.
func (a *Archive) loadViews(ctx context.Context, saved *savedViews) error {
	for name := saved.Last; name != ""; {
		stored, err := a.objects.get(ctx, name, 0, toTheEnd)
		if err != nil {
			return err
		}
		if !strings.HasSuffix(name, hashInName(stored)) {
			return altered(name, "it lacks its hash")
		}
		content, err := decompress(name, stored)
		if err != nil {
			return err
		}
		name = content.text()
		staged := a.host.DB.NewBatch()
		for _, r := range content.rows() {
			err = errors.Join(err, staged.Set([]byte(r.key), []byte(r.value), nil))
		}
		if err := errors.Join(err, staged.Commit(pebble.NoSync), staged.Close()); err != nil {
			return err
		}
	}
	return nil
}

// thinned keeps the newest views, and fewer the older they are: about one for each doubling of the age.
func thinned(all []savedViews) []savedViews {
	newest := all[len(all)-1].Number
	return slices.DeleteFunc(slices.Clone(all), func(v savedViews) bool { return newest-v.Number >= 2*(v.Number&-v.Number) })
}
