package audit

import (
	"bufio"
	"context"
	"fmt"

	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// An examination checks a history against its checkpoint, event by event.
type examination struct {
	checkpoint proof.Checkpoint
	saved      *proof.Checkpoint // an earlier one that the history must extend

	tree   eventlog.Tree
	time   world.Time
	erased uint64 // events that lack their text
	// The first such event of each player whose erasure is still to come. Only
	// this grows, and with the players who were erased, not with the events.
	uncovered map[world.PlayerID]world.Seq
}

// run passes each event that is sound so far to visit. If that returns false the
// rest is not read, and so nothing is held against the checkpoint.
func (x *examination) run(ctx context.Context, from *bufio.Reader, visit func(*world.Event) bool) error {
	if err := x.begin(); err != nil {
		return err
	}
	bar := progress.Count("Reading", int64(x.checkpoint.Size))
	defer bar.Close()
	for e := range entries(from) {
		if err := x.admit(e); err != nil {
			return err
		}
		if !visit(&e.Event) {
			return nil
		}
		if err := x.add(e); err != nil {
			return err
		}
		if e.Seq%256 == 0 {
			if bar.Set(int64(e.Seq)); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return x.end()
}

func (x *examination) begin() error {
	x.uncovered = map[world.PlayerID]world.Seq{}
	switch {
	case x.saved == nil:
	case x.saved.Origin != x.checkpoint.Origin:
		return fmt.Errorf("this is the history of %s, and the saved checkpoint is of another world, %s", x.checkpoint.Origin, x.saved.Origin)
	case x.saved.Size > x.checkpoint.Size:
		return fmt.Errorf("the history ends at event %d, and the saved checkpoint had %d: it was rolled back, unless that checkpoint is newer than the export",
			x.checkpoint.Size, x.saved.Size)
	}
	return nil
}

// admit checks that an entry can be the next event.
func (x *examination) admit(e *entry) error {
	switch due := x.tree.Size() + 1; {
	case uint64(due) > x.checkpoint.Size:
		return fmt.Errorf("event %d was added: the checkpoint covers only %d", due, x.checkpoint.Size)
	case e.err != nil:
		return fmt.Errorf("event %d is bad: %w", due, e.err)
	case e.Seq > due:
		return fmt.Errorf("event %d was dropped or moved: in its place stands event %d", due, e.Seq)
	case e.Seq < due:
		return fmt.Errorf("event %d was added or moved: it stands again in the place of event %d", e.Seq, due)
	case e.Time < x.time:
		return fmt.Errorf("event %d is dated before the one it follows, and log time never goes back", due)
	}
	return nil
}

func (x *examination) add(e *entry) error {
	x.tree.Add(e.leaf)
	x.time = e.Time
	if player := e.Change.About().Player; e.Erased {
		if x.erased++; x.uncovered[player] == 0 {
			x.uncovered[player] = e.Seq
		}
	} else if _, erasure := e.Change.(*world.PlayerErased); erasure && player != "" {
		delete(x.uncovered, player)
	}
	if x.saved != nil && uint64(e.Seq) == x.saved.Size && x.tree.Root() != x.saved.Root {
		return fmt.Errorf("the past was rewritten: the events up to %d are not those of the saved checkpoint", e.Seq)
	}
	return nil
}

func (x *examination) end() error {
	if size := uint64(x.tree.Size()); size < x.checkpoint.Size {
		return fmt.Errorf("the file is cut short: event %d is missing, and the checkpoint covers %d", size+1, x.checkpoint.Size)
	}
	if x.tree.Root() != x.checkpoint.Root {
		return fmt.Errorf("the events are not those that the checkpoint signs: at least one of the %d was replaced, leaf and all", x.checkpoint.Size)
	}
	if first := x.firstUncovered(); first != 0 {
		return fmt.Errorf("event %d lacks its text, and no later erasure covers it", first)
	}
	return nil
}

func (x *examination) firstUncovered() (first world.Seq) {
	for _, seq := range x.uncovered {
		if first == 0 || seq < first {
			first = seq
		}
	}
	return first
}
