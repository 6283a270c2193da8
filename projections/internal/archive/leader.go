package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/database"
)

// A Cluster is what the leader's node does for the archive.
type Cluster interface {
	// Agreed says why the cluster may not write to the archive, if it may not.
	Agreed() error
	// Record has every node's Archive.Record called with a segment.
	Record(ctx context.Context, segment []byte) error
	// Confirm returns once this node has committed an entry, and so has had no successor until the call.
	Confirm(ctx context.Context) error
	// Key is that of the secret in use.
	Key() []byte
	// Report is told how each attempt at a job went.
	Report(job string, err error)
	// Saved is told of each moment up to which a restore would have every event.
	Saved(through time.Time)
}

const (
	looksPerInterval = 20
	// Erasures wait for this many intervals, to be done together. Leftovers are looked for less often.
	erasureIntervals = 24
	tidyIntervals    = 120
	// A part of the tail with fewer events is written again with those that follow, so that a quiet world makes few objects.
	smallTailEvents = 1024
)

// A leader writes the archive for one term of Raft.
type leader struct {
	*Archive
	cluster       Cluster
	own           world.Identity
	term          uint64
	segmentEvents world.Seq
	interval      time.Duration

	// mu is held for each round that writes events, and guards all below.
	mu             sync.Mutex
	tip            *tip // the next to be written; nil until the leader has begun
	tips           uint64
	changed        bool // the tip, since it was last written
	hasCaughtUp    bool
	tipped, tidied time.Time
	saving         atomic.Pointer[string] // the folder of the views that are being saved
}

// Lead writes the archive until the context ends with the lead. The tail goes up once in each interval.
func (a *Archive) Lead(ctx context.Context, cluster Cluster, term uint64, segmentEvents world.Seq, interval time.Duration) {
	l := &leader{Archive: a, cluster: cluster, own: a.host.Place().World, term: term, segmentEvents: segmentEvents, interval: interval}
	var jobs sync.WaitGroup
	jobs.Go(func() { l.repeat(ctx, "writing events", l.writeEvents) })
	jobs.Go(func() { l.repeat(ctx, "erasing and saving the views", (&keeper{leader: l}).round) })
	jobs.Go(func() { l.repeat(ctx, "looking for erasures of earlier epochs", (&inheritance{leader: l}).round) })
	jobs.Wait()
}

func (l *leader) hasBegun() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tip != nil
}

func (l *leader) repeat(ctx context.Context, job string, round func(context.Context) error) {
	defer l.cluster.Report(job, nil)
	defer database.OnDiskPanic(l.host.Fatal)
	for ctx.Err() == nil {
		pause, err := l.interval/looksPerInterval, l.cluster.Agreed()
		if err == nil {
			if err = round(ctx); err != nil {
				pause = l.interval / 2
			}
		}
		if ctx.Err() == nil {
			l.cluster.Report(job, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// writeEvents seals the segments that are full, and writes the tail and a tip if those are due.
func (l *leader) writeEvents(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	began, newest := time.Now(), l.host.Place().Seq
	tipDue := began.Sub(l.tipped) >= l.interval
	if l.tip != nil && !l.changed && l.tip.Seq == newest {
		l.cluster.Saved(began)
		tipDue = false
	}
	tidyDue := began.Sub(l.tidied) >= tidyIntervals*l.interval
	if !tipDue && !tidyDue && l.nextSegmentEnd() > newest {
		return nil
	}
	var err error
	if l.tip == nil {
		err = l.begin(ctx)
	} else {
		err = l.objects.checkClaim(ctx, l.own)
	}
	for err == nil && l.nextSegmentEnd() <= newest && time.Since(began) < l.interval/2 {
		err = l.seal(ctx)
	}
	if err == nil && tipDue {
		err = l.writeTip(ctx)
	}
	if err == nil && tidyDue {
		l.tidied, err = began, l.tidy(ctx, segmentsFolder)
	}
	return err
}

// begin takes up the tip of the leader before. After a rotation of the secret it starts a new one.
func (l *leader) begin(ctx context.Context) error {
	if err := l.objects.claim(ctx, l.own, l.lastSegment()); err != nil {
		return err
	}
	found, err := l.objects.newestTip(ctx, l.own.Epoch, l.cluster.Key())
	if err != nil && !errors.Is(err, errUnsigned) {
		return err
	}
	if l.hasCaughtUp = found != nil; found == nil {
		found = &tip{Identity: l.own}
	}
	found.Version = version
	l.tip, l.changed = found, true
	return nil
}

// nextSegmentEnd keeps each segment a complete subtree, whatever the sizes of those before.
func (l *leader) nextSegmentEnd() world.Seq {
	sealed := l.Sealed()
	if sealed == 0 {
		return l.segmentEvents
	}
	return sealed + min(l.segmentEvents, sealed&-sealed)
}

func (l *leader) seal(ctx context.Context) error {
	after, upTo := l.Sealed(), l.nextSegmentEnd()
	if err := l.host.AwaitIndex(ctx, upTo); err != nil {
		return err
	}
	d, err := l.draftPiece(ctx, after, upTo, true)
	if err != nil {
		return err
	}
	if l.Sealed() != after { // A record whose outcome was unknown has arrived.
		return nil
	}
	segment, err := l.objects.upload(ctx, d, l.own.Epoch+segmentsFolder)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(segment)
	if err == nil {
		err = l.cluster.Record(ctx, encoded)
	}
	if err != nil {
		return fmt.Errorf("recording the segment %s: %w", segment.Folder, err)
	}
	l.changed = true
	return l.fetchFilters(ctx, l.Sealed())
}

// writeTip brings the tail up to the newest event, unless the segments are far behind.
func (l *leader) writeTip(ctx context.Context) error {
	began, newest, next := time.Now(), l.host.Place().Seq, *l.tip
	next.Segment = l.lastSegment()
	if next.Segment != nil {
		next.Seq = max(next.Seq, next.Segment.Last)
		next.Tail = slices.DeleteFunc(slices.Clone(next.Tail), func(p piece) bool { return p.Last <= next.Segment.Last })
	}
	if newest-next.Seq <= 4*l.segmentEvents {
		if err := l.extendTail(ctx, &next, newest); err != nil {
			return err
		}
		l.hasCaughtUp = true
	}
	if !l.hasCaughtUp { // A segment may end inside a request, and the first format would not show that.
		return nil
	}
	l.tips++
	if err := l.objects.putTip(ctx, tipName(l.own.Epoch, l.term, l.tips), &next, l.cluster.Key()); err != nil {
		return err
	}
	*l.tip, l.tipped = next, began
	if next.Seq == newest {
		l.cluster.Saved(began)
	}
	err := l.tidy(ctx, tipsFolder, tailFolder, viewsFolder)
	l.changed = err != nil
	return err
}

func (l *leader) extendTail(ctx context.Context, t *tip, upTo world.Seq) error {
	if last := len(t.Tail) - 1; last >= 0 && t.Seq < upTo && t.Tail[last].Last-t.Tail[last].First < smallTailEvents {
		t.Seq, t.Tail = t.Tail[last].First-1, t.Tail[:last]
		if t.Segment != nil {
			t.Seq = max(t.Seq, t.Segment.Last)
		}
	}
	for t.Seq < upTo {
		d, err := l.draftPiece(ctx, t.Seq, upTo, false)
		if err != nil {
			return err
		}
		part, err := l.objects.upload(ctx, d, l.own.Epoch+tailFolder)
		if err != nil {
			return err
		}
		t.Seq, t.Tail = part.Last, append(slices.Clip(t.Tail), part)
	}
	return nil
}

// tidy deletes what nothing names any more from folders of this epoch. It lists them before it confirms
// the lead, so it sees no object of a later leader, and any such leader starts from this one's tip.
func (l *leader) tidy(ctx context.Context, folders ...string) error {
	var names []string
	for _, folder := range folders {
		listed, err := l.objects.list(ctx, bulkTimeout, l.own.Epoch+folder)
		if err != nil {
			return err
		}
		names = append(names, listed...)
	}
	if err := l.cluster.Confirm(ctx); err != nil {
		return err
	}
	inUse := l.foldersInUse(folders)
	for folder, texts := range textsByFolder(names) {
		if inUse[folder] {
			if err := l.objects.delete(ctx, texts[:len(texts)-1]...); err != nil {
				return err
			}
		}
	}
	newestTip := tipName(l.own.Epoch, l.term, l.tips)
	// A segment that is yet to be sealed may get the name of a leftover, and a deletion may arrive late.
	unsealed := l.own.Epoch + segmentsFolder + inName(l.Sealed()+1)
	return l.objects.delete(ctx, slices.DeleteFunc(names, func(name string) bool {
		return inUse[folderOf(name)] || strings.Contains(name, tipsFolder) && name >= newestTip || strings.Contains(name, segmentsFolder) && name >= unsealed
	})...)
}

func (l *leader) foldersInUse(under []string) map[string]bool {
	inUse := map[string]bool{}
	if slices.Contains(under, segmentsFolder) {
		for _, segment := range *l.segments.Load() {
			inUse[segment.Folder] = true
		}
	}
	for _, part := range l.tip.Tail {
		inUse[part.Folder] = true
	}
	for _, views := range l.tip.Views {
		inUse[folderOf(views.Last)] = true
	}
	if saving := l.saving.Load(); saving != nil {
		inUse[*saving] = true
	}
	return inUse
}
