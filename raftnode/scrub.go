package raftnode

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scrub"
)

const (
	// A pass aims at half of its interval, since the data grows meanwhile. It is
	// never slower than this, so that a small world is read soon after a start.
	minScrubBytesPerSecond = 1 << 20
	scrubBurstBytes        = 256 << 10
)

// keepScrubbing reads all that the node stores, once in each interval.
func (n *Node) keepScrubbing() {
	for n.alive.Err() == nil {
		next := time.After(n.config.ScrubInterval)
		n.scrub()
		select {
		case <-next:
		case <-n.alive.Done():
		}
	}
}

func (n *Node) scrub() {
	names, err := n.dir.Rewrite()
	if len(names) > 0 {
		n.logger.Warn("wrote damaged files again", "files", names, "error", err)
	}
	state, log := n.diskBytes()
	perSecond := max(minScrubBytesPerSecond, 2*float64(state+log)/n.config.ScrubInterval.Seconds())
	limiter := rate.NewLimiter(rate.Limit(perSecond), scrubBurstBytes)
	owed := 0
	pace := func(bytes int) error {
		n.scrubbedBytes.Add(uint64(bytes))
		for owed += bytes; owed >= scrubBurstBytes; owed -= scrubBurstBytes {
			if err := limiter.WaitN(n.alive, scrubBurstBytes); err != nil {
				return err
			}
		}
		return nil
	}

	before := n.health.now().damage
	logErr := n.checkFiles(n.log.Files, pace)
	if scrub.IsDamage(logErr) {
		n.noteDamage(logErr, func(f *findings) { f.logDamaged = true })
	}
	stateErr := n.checkFiles(n.machine.Files, pace)
	n.machine.Notice(stateErr)
	switch err := errors.Join(logErr, stateErr); {
	case err == nil:
		// A damaged file may have gone out of use, with nothing in it that was still needed.
		n.health.note(func(f *findings) {
			if f.damage == before && !f.halted && !f.claiming {
				f.damage, f.logDamaged = "", false
			}
		})
		n.scrubs.Add(1)
	case !scrub.IsDamage(err) && n.alive.Err() == nil:
		n.logger.Warn("the scrub could not finish", "error", err)
	}
}

// checkFiles reads them in any order, so that a node which often restarts still gets to each.
func (s storage) checkFiles(list func() ([]string, error), pace scrub.Pace) error {
	paths, err := list()
	if err != nil {
		return err
	}
	rand.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		err := scrub.File(s.dir.FS, path, pace)
		if scrub.IsDamage(err) {
			if inUse, listErr := list(); !slices.Contains(inUse, path) {
				err = listErr
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noteDamage keeps the first that was found, and adds what follows from each.
func (n *Node) noteDamage(err error, follows func(*findings)) {
	n.health.note(func(f *findings) {
		if follows(f); f.damage == "" {
			f.damage = err.Error()
		}
	})
}

// stateDamaged is the state's projections.Options.Damaged.
func (n *Node) stateDamaged(err error, writable bool) {
	n.noteDamage(err, func(f *findings) { f.halted = f.halted || !writable })
}

// logUnreadable takes the node out of Raft, which has met damage in its log. With no peer, that is the end.
func (n *Node) logUnreadable(err error) {
	if !scrub.IsDamage(err) || len(n.dir.Peers()) == 0 {
		n.config.Fatal(err)
	}
	n.machine.Halt()
	n.noteDamage(err, func(f *findings) { f.halted, f.logDamaged, f.logLost, f.withdrawn = true, true, true, true })
}

// Checked is what Check has read.
type Checked struct {
	Bytes  uint64
	Events world.Seq
}

// Check reads every file of a stopped node against its checksums, and every event
// against the Merkle tree. Of the Config it uses Dir, FS, Logger and Fatal.
func Check(ctx context.Context, config Config) (checked Checked, err error) {
	err = withStorage(config, func(s storage) error {
		count := func(bytes int) error {
			checked.Bytes += uint64(bytes)
			return ctx.Err()
		}
		err := errors.Join(s.checkFiles(s.log.Files, count), s.checkFiles(s.machine.Files, count))
		if scrub.IsDamage(err) {
			return s.dir.Damaged(err.Error())
		} else if err != nil {
			return err
		}
		if err := s.checkFit(); err != nil {
			return err
		}
		checked.Events = s.machine.Seq()
		return s.checkEvents(ctx)
	})
	return checked, err
}

func (s storage) checkEvents(ctx context.Context) error {
	store := s.machine.Hold()
	defer store.Release()
	return store.Read(func(view *projections.View) error {
		var tree eventlog.Tree
		for record, err := range view.Records(ctx) {
			if err == nil {
				_, err = record.Open()
			}
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return s.dir.Damaged(err.Error())
			}
			tree.Add(record.Leaf)
		}
		stored, err := eventlog.Root(view.Log(), view.Seq())
		if err == nil && stored != tree.Root() {
			return s.dir.Damaged("the events do not have the Merkle root that is stored with them")
		}
		return err
	})
}
