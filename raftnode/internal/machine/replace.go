package machine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sort"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// A Copy is a peer's state, opened beside the one in use.
type Copy struct {
	snapshots.Received
	dir   *datadir.Dir
	store *projections.Store
}

// OpenCopy opens what was received, or else removes it.
func OpenCopy(dir *datadir.Dir, received snapshots.Received, options projections.Options) (*Copy, error) {
	store, err := projections.Open(received.Dir, options)
	if err != nil {
		return nil, errors.Join(err, dir.FS.RemoveAll(received.Dir))
	}
	c := &Copy{received, dir, store}
	if err := store.DB().Set(recordKey, received.Position.Append(nil), pebble.Sync); err != nil {
		return nil, errors.Join(err, c.Discard())
	}
	return c, nil
}

// OpenCopy opens what was received, for this machine to switch to.
func (m *Machine) OpenCopy(received snapshots.Received) (*Copy, error) {
	return OpenCopy(m.dir, received, m.optionsFor(received.Dir))
}

// Seq returns the copy's newest event.
func (c *Copy) Seq() world.Seq { return c.store.Seq() }

// Discard removes a copy that is not to be used.
func (c *Copy) Discard() error { return errors.Join(c.store.Close(), c.dir.FS.RemoveAll(c.Dir)) }

// Leave makes the copy the state that the next Open finds, and closes it.
func (c *Copy) Leave() error { return errors.Join(c.store.Close(), c.switchTo()) }

func (c *Copy) switchTo() error {
	if err := c.dir.RaiseFormat(c.Format); err != nil {
		return err
	}
	return c.dir.Switch(c.Dir)
}

// Restore switches to a state that the leader sent, if that continues this
// node's history. Otherwise one of the two has diverged, and it is for the
// majority to say which.
func (m *Machine) Restore(from io.ReadCloser) error {
	received, err := snapshots.ReadReceived(from)
	if err != nil {
		return err
	}
	next, err := m.OpenCopy(received)
	if err != nil {
		return err
	}
	shared, err := m.Shared(next)
	if m.Notice(err); err == nil && shared < m.Seq() {
		err = fmt.Errorf("the snapshot has another history than this node, from event %d on", shared+1)
	}
	if err != nil {
		return errors.Join(err, next.Discard())
	}
	m.Replace(next)
	return nil
}

// Shared returns the last event up to which a copy has the same log as the state in use.
func (m *Machine) Shared(other *Copy) (shared world.Seq, err error) {
	store := m.Hold()
	if store == nil {
		return 0, errClosed
	}
	defer store.Release()
	shared, err = sharedLog(store, other.store, func(size world.Seq) world.Seq { return size })
	if world.AsRejection(err) == nil {
		return shared, err
	}
	// A node must be able to catch up while the archive is down. Both have the root at the end of each segment.
	return sharedLog(store, other.store, func(size world.Seq) world.Seq {
		return min(store.Archive().LocalSize(size), other.store.Archive().LocalSize(size))
	})
}

// sharedLog compares the roots at the sizes that rounded gives.
func sharedLog(one, other *projections.Store, rounded func(world.Seq) world.Seq) (shared world.Seq, err error) {
	differsAt := func(size world.Seq) bool {
		if err != nil {
			return false
		}
		own, ownErr := one.EventLog().Root(rounded(size))
		theirs, theirErr := other.EventLog().Root(rounded(size))
		err = errors.Join(ownErr, theirErr)
		return own != theirs
	}
	if shared = min(one.Seq(), other.Seq()); differsAt(shared) {
		shared = world.Seq(sort.Search(int(shared), func(before int) bool { return differsAt(world.Seq(before + 1)) }))
	}
	return shared, err
}

// WriteEvents writes those after the given one, a line of JSON each.
func (m *Machine) WriteEvents(ctx context.Context, after world.Seq, to io.Writer) error {
	store := m.Hold()
	if store == nil {
		return errClosed
	}
	defer store.Release()
	lines := bufio.NewWriter(to)
	for record, err := range store.Events(ctx, projections.Filter{}, after, store.Seq()) {
		if err != nil {
			return err
		}
		event, err := record.Open()
		if err != nil {
			return err
		}
		line, err := record.AppendJSON(lines.AvailableBuffer(), &event)
		if err != nil {
			return err
		}
		if _, err := lines.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return lines.Flush()
}

// Replace switches to a copy, while no entry is being applied. Until the switch
// a crash leaves the old state whole, and after it the new one.
func (m *Machine) Replace(next *Copy) {
	m.recordMu.Lock()
	defer m.recordMu.Unlock()
	if err := next.switchTo(); err != nil {
		// Nothing tells which of the two the next start will find.
		m.options.Fatal(fmt.Errorf("cannot switch to the snapshot: %w", err))
		panic(err)
	}
	m.digests.forget()
	old, oldPath := m.store.Load(), *m.path.Load()
	m.replaced.Add(1)
	m.adopt(next.store, next.Dir, next.Position, next.Position)
	m.halted.Store(false)
	m.retiring.Go(func() {
		defer m.replaced.Add(-1)
		if err := errors.Join(old.Close(), m.dir.Retire(oldPath)); err != nil {
			m.options.Logger.Warn("the former state stays where it is until the next start", "error", err)
		}
	})
}
