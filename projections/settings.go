package projections

import (
	"iter"
	"maps"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the world's identity and settings, and of where the log stands.
const (
	headKey     = "h"
	settingsKey = "s"
)

// A head is what a State keeps in memory, since every read needs it: where the log stands, and the settings.
type head struct {
	seq     world.Seq
	time    world.Time
	format  uint8     // the newest of any event; 0 stands for the first
	rotated world.Seq // the event that last rotated the secret
	*catalog
}

// A catalog is the world's identity and settings. It is replaced, never changed.
type catalog struct {
	version  world.Seq
	identity world.Identity
	settings *world.Settings
	stored   world.JSON // the settings as their event wrote them
	// Rows name a stat by its index in statNames, which never changes: a
	// stat that is taken out of the settings and put back has its old values.
	statNames   []string
	statNumbers map[string]int
	ranked      []int // the numbers of the stats that have a leaderboard
	summed      []int // and of those that have periods or clans
	anyPrivate  bool  // of the stats
}

func emptyCatalog() *catalog { return &catalog{settings: world.DefaultSettings()} }

// numbered yields each counter's stat number and value. A report's stats mostly
// follow each other in statNames, which saves looking them up.
func (c *catalog) numbered(counters world.Counters) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		stat := -1
		for _, counter := range counters {
			stat++
			if stat >= len(c.statNames) || c.statNames[stat] != counter.Stat {
				stat = c.statNumbers[counter.Stat]
			}
			if !yield(stat, counter.Value) {
				return
			}
		}
	}
}

// Seq returns the number of the last event that was folded.
func (s *State) Seq() world.Seq { return s.seq }

// Time returns the time of the last event that was folded.
func (s *State) Time() world.Time { return s.time }

// Format returns the newest format of any event that was folded.
//
// Deprecated: It is only for the node's rules.
func (s *State) Format() uint8 { return max(s.format, 1) }

// StoredSettings returns the settings as their event wrote them, without any
// settings that this version adds. They are absent before event 1.
//
// Deprecated: It is only for the node's rules. Use [State.Settings].
func (s *State) StoredSettings() world.JSON { return s.stored }

// StatsEverDeclared counts the stats that each Share has room for.
//
// Deprecated: It is only for the node's rules.
func (s *State) StatsEverDeclared() int { return len(s.statNames) }

// Leaderboards counts the stats that have one.
//
// Deprecated: It is only for the node's rules.
func (s *State) Leaderboards() int { return len(s.ranked) }

// World returns the world's identity, which is empty before event 1.
func (s *State) World() world.Identity { return s.identity }

// Settings returns the settings, which must not be changed.
func (s *State) Settings() *world.Settings { return s.settings }

func (s *State) newCatalog(version world.Seq, identity world.Identity, text world.JSON, statNames []string) *catalog {
	settings, err := world.ParseSettings(text)
	if err != nil {
		s.rows.Fail(err)
		return emptyCatalog()
	}
	c := &catalog{version: version, identity: identity, settings: settings, stored: text, statNames: slices.Clone(statNames), statNumbers: map[string]int{}}
	for number, name := range statNames {
		c.statNumbers[name] = number
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Stats)) {
		if _, known := c.statNumbers[name]; !known {
			c.statNumbers[name], c.statNames = len(c.statNames), append(c.statNames, name)
		}
		c.anyPrivate = c.anyPrivate || settings.Stats[name].Private
		if settings.Stats[name].Leaderboard {
			c.ranked = append(c.ranked, c.statNumbers[name])
		}
		if stat := settings.Stats[name]; stat.Clans || stat.Periods != (world.Periods{}) {
			c.summed = append(c.summed, c.statNumbers[name])
		}
	}
	return c
}

func (h head) row() string {
	row := rows.New().Number(uint64(h.seq)).Signed(int64(h.time)).Number(uint64(h.version))
	if h.format > 1 {
		row = row.Number(uint64(h.format)).Number(uint64(h.rotated))
	}
	return string(row)
}

func (s *State) parseCatalog(text string) *catalog {
	row := rows.Reader(text)
	version, identity, settings := row.Seq(), world.Identity{ID: row.Text(), Epoch: row.Text()}, row.Text()
	var statNames []string
	for row != "" {
		statNames = append(statNames, row.Text())
	}
	return s.newCatalog(version, identity, world.JSON(settings).OrEmpty(), statNames)
}

func (s *State) foldSettings(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.WorldCreated:
		s.replaceSettings(change.Identity, change.Settings)
	case *world.EpochStarted:
		s.replaceSettings(change.Identity, s.stored.OrEmpty())
	case *world.ConfigChanged:
		s.replaceSettings(s.identity, change.Settings)
	default:
		return false
	}
	return true
}

func (s *State) replaceSettings(identity world.Identity, settings world.JSON) {
	before := s.catalog
	next := s.newCatalog(s.seq, identity, settings, before.statNames)
	if s.Err() != nil {
		return // The catalog stays the one that the rows were made by.
	}
	s.catalog = next
	row := rows.New().Number(uint64(s.version)).Text(identity.ID).Text(identity.Epoch).Text(string(settings))
	for _, name := range s.statNames {
		row = row.Text(name)
	}
	s.rows.Put(settingsKey, string(row))
	s.startAndStopLeaderboards(before)
}

// loadState returns the State that a Source holds. If its settings are those of
// known, they are not read again.
func loadState(from *rows.Source, known *catalog) State {
	s := State{rows: rows.Over(from)}
	row := rows.Reader(from.Read(headKey))
	s.head = head{seq: row.Seq(), time: world.Time(row.Signed()), catalog: known}
	if row.Seq() != known.version {
		s.catalog = s.parseCatalog(from.Read(settingsKey))
	}
	s.format, s.rotated = uint8(row.Number()), row.Seq()
	return s
}

func (s *State) digestSettings(d *digest.Hasher) {
	d.Fact("world", d.Fields().Number(uint64(s.seq)).Text(s.identity.ID).Text(s.identity.Epoch))
	d.Fact("settings", d.Fields().Text(string(s.stored)))
}
