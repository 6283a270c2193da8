package health

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
)

const (
	// A pass aims at half of its interval, since the data grows meanwhile. It is
	// never slower than this, so that a small world is read soon after a start.
	minScrubBytesPerSecond = 1 << 20
	scrubBurstBytes        = 256 << 10
)

// A Scrubber reads a node's files against their checksums.
type Scrubber struct {
	local
	// Passes counts those that found all sound, and Bytes all that was read.
	Passes, Bytes atomic.Uint64
}

// NewScrubber returns one that has read nothing yet.
func NewScrubber(stored *storage.Storage, found *findings.Record, group *tasks.Group, options Options) *Scrubber {
	return &Scrubber{local: local{stored, found, group, options}}
}

// Keep reads all that the node stores, once in each interval.
func (s *Scrubber) Keep() {
	for s.tasks.Alive.Err() == nil {
		next := time.After(s.options.ScrubInterval)
		s.Pass()
		select {
		case <-next:
		case <-s.tasks.Alive.Done():
		}
	}
}

// Pass reads all that the node stores, at the pace that the interval asks for.
func (s *Scrubber) Pass() {
	names, err := s.storage.Dir.Rewrite()
	if len(names) > 0 {
		s.options.Logger.Warn("wrote damaged files again", "files", names, "error", err)
	}
	state, log := s.storage.DiskBytes()
	perSecond := max(minScrubBytesPerSecond, 2*float64(state+log)/s.options.ScrubInterval.Seconds())
	limiter := rate.NewLimiter(rate.Limit(perSecond), scrubBurstBytes)
	owed := 0
	pace := func(bytes int) error {
		s.Bytes.Add(uint64(bytes))
		for owed += bytes; owed >= scrubBurstBytes; owed -= scrubBurstBytes {
			if err := limiter.WaitN(s.tasks.Alive, scrubBurstBytes); err != nil {
				return err
			}
		}
		return nil
	}

	before := s.findings.Now().Damage
	logErr := s.storage.CheckFiles(s.storage.Log.Files, pace)
	if scrub.IsDamage(logErr) {
		s.noteDamage(logErr, func(f *findings.Findings) { f.LogDamaged = true })
	}
	stateErr := s.storage.CheckFiles(s.storage.Machine.Files, pace)
	s.storage.Machine.Notice(stateErr)
	switch err := errors.Join(logErr, stateErr); {
	case err == nil:
		// A damaged file may have gone out of use, with nothing in it that was still needed.
		s.findings.Note(func(f *findings.Findings) {
			if f.Damage == before && !f.Halted && !f.Claiming {
				f.Damage, f.LogDamaged = "", false
			}
		})
		s.Passes.Add(1)
	case !scrub.IsDamage(err) && s.tasks.Alive.Err() == nil:
		s.options.Logger.Warn("the scrub could not finish", "error", err)
	}
}
