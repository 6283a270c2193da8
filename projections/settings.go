package projections

import (
	"iter"
	"maps"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// A head is what every read needs at hand: where the log stands, and the settings.
type head struct {
	seq  world.Seq
	time world.Time
	*catalog
}

// A catalog is the world's identity and settings. It is replaced, never changed.
type catalog struct {
	version  world.Seq
	identity world.Identity
	settings *world.Settings
	// Rows know a stat by its place in statNames, which it keeps for good: a
	// stat that is taken out of the settings and put back has its old values.
	statNames   []string
	statNumbers map[string]int
	ranked      []int // the numbers of the stats that have a leaderboard
}

func emptyCatalog() *catalog { return &catalog{settings: world.DefaultSettings()} }

// numbered yields each counter's stat number and value. A report's stats mostly
// follow each other in statNames, which spares looking them up.
func (c *catalog) numbered(counters world.Counters) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		stat := -1
		for _, counter := range counters {
			if stat++; stat >= len(c.statNames) || c.statNames[stat] != counter.Stat {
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

// World returns the world's identity, which is empty before event 1.
func (s *State) World() world.Identity { return s.identity }

// Settings returns the settings, which must not be changed.
func (s *State) Settings() *world.Settings { return s.settings }

func (s *State) foldSettings(change world.Change) {
	before := s.catalog
	identity, settings := before.identity, before.settings.JSON()
	switch change := change.(type) {
	case *world.WorldCreated:
		identity, settings = change.Identity, change.Settings
	case *world.EpochStarted:
		identity = change.Identity
	case *world.ConfigChanged:
		settings = change.Settings
	}
	s.catalog = s.newCatalog(s.seq, identity, settings, before.statNames)
	row := newRow().number(uint64(s.version)).text(identity.ID).text(identity.Epoch).text(string(settings))
	for _, name := range s.statNames {
		row = row.text(name)
	}
	s.put(settingsKey, string(row))
	s.foldLeaderboards(before.ranked)
}

func (s *State) newCatalog(version world.Seq, identity world.Identity, text world.JSON, statNames []string) *catalog {
	settings, err := world.ParseSettings(text)
	if err != nil {
		s.source.fail(err)
		return emptyCatalog()
	}
	c := &catalog{version, identity, settings, slices.Clone(statNames), map[string]int{}, nil}
	for number, name := range statNames {
		c.statNumbers[name] = number
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Stats)) {
		if _, known := c.statNumbers[name]; !known {
			c.statNumbers[name], c.statNames = len(c.statNames), append(c.statNames, name)
		}
		if settings.Stats[name].Leaderboard {
			c.ranked = append(c.ranked, c.statNumbers[name])
		}
	}
	return c
}

func (h head) row() string {
	return string(newRow().number(uint64(h.seq)).signed(int64(h.time)).number(uint64(h.version)))
}

// loadState returns the State that a source holds. If its settings are those of
// known, they are not read again.
func loadState(from *source, known *catalog) State {
	s := State{source: from}
	row := rowReader(from.read(headKey))
	s.head = head{row.seq(), world.Time(row.signed()), known}
	if row.seq() != known.version {
		s.catalog = s.parseCatalog(from.read(settingsKey))
	}
	return s
}

func (s *State) parseCatalog(text string) *catalog {
	row := rowReader(text)
	version, identity, settings := row.seq(), world.Identity{ID: row.text(), Epoch: row.text()}, row.text()
	var statNames []string
	for row != "" {
		statNames = append(statNames, row.text())
	}
	return s.newCatalog(version, identity, world.JSON(settings).OrEmpty(), statNames)
}
