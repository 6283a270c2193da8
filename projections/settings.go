package projections

import (
	"iter"
	"maps"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// A head is what every read needs at hand: where the log stands, and the settings.
type head struct {
	seq    world.Seq
	time   world.Time
	format uint8 // the newest of any event; 0 stands for the first
	*catalog
}

// A catalog is the world's identity and settings. It is replaced, never changed.
type catalog struct {
	version  world.Seq
	identity world.Identity
	settings *world.Settings
	stored   world.JSON // the settings as their event spelled them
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

// Format returns the newest format of any event that was folded.
func (s *State) Format() uint8 { return max(s.format, 1) }

// Format returns the newest format of any event that was committed.
func (s *Store) Format() uint8 { return max(s.committed.Load().format, 1) }

// StoredSettings returns the settings as their event spelled them, whatever
// settings this version adds. They are absent before event 1.
func (s *State) StoredSettings() world.JSON { return s.stored }

// StatsEverDeclared counts the stats that each share has room for.
func (s *State) StatsEverDeclared() int { return len(s.statNames) }

// Leaderboards counts the stats that have one.
func (s *State) Leaderboards() int { return len(s.ranked) }

// World returns the world's identity, which is empty before event 1.
func (s *State) World() world.Identity { return s.identity }

// Settings returns the settings, which must not be changed.
func (s *State) Settings() *world.Settings { return s.settings }

func (s *State) foldSettings(change world.Change) {
	before := s.catalog
	identity, settings := before.identity, before.stored.OrEmpty()
	switch change := change.(type) {
	case *world.WorldCreated:
		identity, settings = change.Identity, change.Settings
	case *world.EpochStarted:
		identity = change.Identity
	case *world.ConfigChanged:
		settings = change.Settings
	}
	next := s.newCatalog(s.seq, identity, settings, before.statNames)
	if s.Err() != nil {
		return // with the catalog that the rows were made by
	}
	s.catalog = next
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
	c := &catalog{version: version, identity: identity, settings: settings, stored: text, statNames: slices.Clone(statNames), statNumbers: map[string]int{}}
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
	row := newRow().number(uint64(h.seq)).signed(int64(h.time)).number(uint64(h.version))
	if h.format > 1 {
		row = row.number(uint64(h.format))
	}
	return string(row)
}

// loadState returns the State that a source holds. If its settings are those of
// known, they are not read again.
func loadState(from *source, known *catalog) State {
	s := State{source: from}
	row := rowReader(from.read(headKey))
	s.head = head{seq: row.seq(), time: world.Time(row.signed()), catalog: known}
	if row.seq() != known.version {
		s.catalog = s.parseCatalog(from.read(settingsKey))
	}
	s.format = uint8(row.number())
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
