// Package tables exports a world's history as Parquet files by day, for analysts.
// It reads events as the API shows them, and decodes no leaf.
//
// The files are the only state. Each appears whole or not at all, and says where the next one starts.
package tables

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/eventlog/proof"
)

// An Export says what to write, and where.
type Export struct {
	From *client.Client
	// UpTo is the history to export. Later events are left for the next run.
	UpTo     proof.Checkpoint
	Dir      string
	WithText bool
}

// A run is an export under way.
type run struct {
	Export
	folder folder
	done   label  // of the last row so far; its Root is that of the last file
	draft  *draft // nil between files
	added  uint64 // events in the files that it has published
}

// Run adds the events that the directory lacks. Those that it counts as added stay, even if it returns an error.
func (e Export) Run(ctx context.Context) (added uint64, _ error) {
	folder, err := openFolder(e.Dir)
	if err != nil {
		return 0, err
	}
	defer folder.close()
	r := run{Export: e, folder: folder, done: label{Layout: layout, Origin: e.UpTo.Origin, converter: converter{WithText: e.WithText}}}
	if err = r.resume(ctx); err == nil && r.done.Last < e.UpTo.Size {
		err = r.addRest(ctx)
	}
	if r.draft != nil {
		r.draft.file.Close()
	}
	return r.added, err
}

// resume goes on after the newest file, if the world's history begins with what the files hold.
func (r *run) resume(ctx context.Context) error {
	files, err := r.folder.files()
	if err != nil {
		return err
	}
	kept := 0
	for i, path := range slices.Backward(files) {
		l, err := readLabel(path)
		switch {
		case err != nil:
			return err
		case l.Origin != r.UpTo.Origin:
			return fmt.Errorf("%s holds the history of another world, %s, and this is %s; export into a new directory", r.Dir, l.Origin, r.UpTo.Origin)
		case l.WithText && !r.WithText:
			return fmt.Errorf("%s holds players' text; give --with-text, or export into a new directory", r.Dir)
		case !l.WithText && r.WithText:
			return fmt.Errorf("%s was begun without --with-text, so its text would have gaps; export into a new directory", r.Dir)
		case l.Last > r.UpTo.Size:
			continue
		}
		root, err := r.rootAt(ctx, l.Last)
		if err != nil {
			return err
		}
		if bytes.Equal(root, l.Root) {
			r.done, kept = l, i+1
			break
		}
	}
	if kept < len(files) {
		return fmt.Errorf("%s holds events that the node's history lacks: the world was restored to an earlier point, or the node is behind. "+
			"To follow this history, move away %s and all later files (%d in all), and export again", r.Dir, files[kept], len(files)-kept)
	}
	return nil
}

func (r *run) addRest(ctx context.Context) error {
	start := r.done.Last
	bar := progress.Count("Exporting", int64(r.UpTo.Size-start))
	defer bar.Close()
	for event, err := range r.From.Events(ctx, client.EventFilter{After: start}, client.MinSeq(r.UpTo.Size)) {
		if err == nil {
			err = r.add(ctx, &event)
		}
		if err != nil {
			return err
		}
		if event.Seq == r.UpTo.Size {
			return r.publish(ctx)
		}
		if event.Seq%256 == 0 {
			bar.Set(int64(event.Seq - start))
		}
	}
	return errRestored
}

var errRestored = errors.New("the world was restored during the export; export again")

func (r *run) add(ctx context.Context, event *client.Event) error {
	if event.Seq != r.done.Last+1 {
		return fmt.Errorf("the node sent event %d in the place of event %d", event.Seq, r.done.Last+1)
	}
	after := r.done.converter // The label of a file that ends before this event must not have this event's grid.
	row, err := after.rowOf(event.JSON)
	if err != nil {
		return fmt.Errorf("reading event %d: %w", event.Seq, err)
	}
	if r.draft != nil && !r.draft.takes(&row) {
		if err := r.publish(ctx); err != nil {
			return err
		}
	}
	if r.draft == nil {
		if r.draft, err = newDraft(r.folder, &row); err != nil {
			return err
		}
	}
	r.done.Last, r.done.converter = event.Seq, after
	return r.draft.add(&row, len(event.JSON))
}

// publish ends the draft, unless its pages may have come from two histories.
func (r *run) publish(ctx context.Context) (err error) {
	if r.done.Root, err = r.rootAt(ctx, r.done.Last); err != nil {
		return err
	}
	if root, err := r.rootAt(ctx, r.UpTo.Size); err != nil {
		return err
	} else if !bytes.Equal(root, r.UpTo.Root[:]) {
		return errRestored
	}
	if err := r.draft.finish(r.done); err != nil {
		return err
	}
	if err := r.folder.publish(r.draft.file, r.draft.day, r.draft.first); err != nil {
		return err
	}
	r.added += r.done.Last - uint64(r.draft.first) + 1
	r.draft = nil
	return nil
}

// rootAt returns the root of the node's first events. The last leaf of a tree has all its siblings on its left.
func (r *run) rootAt(ctx context.Context, size uint64) ([]byte, error) {
	for last, err := range r.From.Events(ctx, client.EventFilter{After: size - 1}) {
		if err != nil {
			return nil, err
		}
		siblings, err := r.From.ProveInclusion(ctx, size, size)
		root := tlog.RecordHash(last.Leaf)
		for _, left := range siblings {
			root = tlog.NodeHash(left, root)
		}
		return root[:], err
	}
	return nil, errRestored
}
