package tables

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// A row is one event, in the columns that docs/analytics.md lists. An optional column is null where its field is zero.
// Files of many builds are read as one table, so a column never changes its name or type.
type row struct {
	Seq   int64     `json:"seq" parquet:"seq,delta"`
	Time  time.Time `json:"time" parquet:"time,timestamp(millisecond)"`
	Type  string    `json:"type" parquet:"type,dict"`
	Actor string    `json:"actor" parquet:"actor,dict"`
	Batch string    `json:"batch" parquet:"batch,optional,dict"`

	Player string `json:"player" parquet:"player,optional,dict"`
	Owner  string `json:"owner" parquet:"owner,optional,dict"`
	From   string `json:"from" parquet:"former,optional,dict"` // "from" is a word of SQL

	Key        string `json:"key" parquet:"city,optional,dict"`
	X          *int32 `json:"-" parquet:"x"`
	Y          *int32 `json:"-" parquet:"y"`
	Collection string `json:"collection" parquet:"collection,optional,dict"`
	Record     string `json:"record" parquet:"record,optional,dict"`

	Stats  []counter `json:"-" parquet:"stats,list"`
	Sign   *int32    `json:"-" parquet:"sign"`
	Client string    `json:"client" parquet:"client,optional,dict"`
	N      uint64    `json:"n" parquet:"n,optional"`

	Clan     string     `json:"clan" parquet:"clan,optional,dict"`
	Leader   string     `json:"leader" parquet:"leader,optional,dict"`
	Buddy    string     `json:"buddy" parquet:"buddy,optional,dict"`
	Script   string     `json:"script" parquet:"script,optional,dict"`
	Timer    string     `json:"timer" parquet:"timer,optional"`
	Due      *time.Time `json:"due" parquet:"due,timestamp(millisecond)"`
	Code     string     `json:"code" parquet:"code,optional,dict"`
	Until    *time.Time `json:"until" parquet:"until,timestamp(millisecond)"`
	Provider string     `json:"provider" parquet:"provider,optional,dict"`
	Details  string     `json:"-" parquet:"details,optional"`

	Erased  bool   `json:"erased" parquet:"erased"`
	Name    string `json:"-" parquet:"name,optional"`
	Reason  string `json:"-" parquet:"reason,optional"`
	Data    string `json:"-" parquet:"data,optional"`
	Private string `json:"-" parquet:"private,optional"`
	Args    string `json:"-" parquet:"args,optional"`
	Result  string `json:"-" parquet:"result,optional"`
}

type counter struct {
	Stat  string `parquet:"stat,dict"`
	Value int64  `parquet:"value"`
}

// A shownEvent is an event as /v1/events shows it. Every member that is not named here goes to Details,
// so it names all erasable text, and the salt and the leaf, by which a guess of that text could be checked.
type shownEvent struct {
	row
	world.Text
	Salt jsontext.Value `json:"salt"`
	Leaf jsontext.Value `json:"leaf"`

	Deltas   map[string]int64 `json:"deltas"`
	Share    map[string]int64 `json:"share"`
	Withheld bool             `json:"withheld"`

	Rest jsontext.Value `json:",embed"` //nolint:staticcheck // It knows this option only by its former name.
}

// signs has, by the type of an event, what it does to the totals with its stats.
var signs = map[string]int32{"stats_added": 1, "player_unbanned": 1, "player_banned": -1, "stats_cleared": -1}

// A converter makes the rows of consecutive events.
type converter struct {
	Grid     world.Grid `json:"grid"` // after the last event
	WithText bool       `json:"with_text"`
}

func (c *converter) rowOf(event []byte) (row, error) {
	var e shownEvent
	if err := json.Unmarshal(event, &e); err != nil {
		return row{}, err
	}
	r := e.row
	r.Details = string(e.Rest)
	if sign, hasStats := signs[r.Type]; hasStats {
		if e.Withheld {
			sign = 0
		}
		r.Sign, r.Stats = &sign, append(countersOf(e.Deltas), countersOf(e.Share)...)
	}
	if c.WithText && !r.Erased {
		r.Name, r.Reason = e.Text.Name, e.Text.Reason
		r.Data, r.Private, r.Args, r.Result = string(e.Text.Data), string(e.Text.Private), string(e.Text.Args), string(e.Text.Result)
	}
	switch {
	case r.Key != "":
		key, err := world.ParseKey(r.Key)
		if err != nil {
			return row{}, err
		}
		at := c.Grid.Position(key.Spot())
		r.X, r.Y = new(int32(at.X)), new(int32(at.Y))
	case r.Type == "world_created", r.Type == "config_changed":
		return r, c.readGrid(event)
	}
	return r, nil
}

func (c *converter) readGrid(event []byte) error {
	var e struct {
		Settings struct {
			Grid world.Grid `json:"grid"`
		} `json:"settings"`
	}
	err := json.Unmarshal(event, &e)
	c.Grid = cmp.Or(e.Settings.Grid, world.DefaultSettings().Grid)
	return err
}

func countersOf(values map[string]int64) []counter {
	counters := make([]counter, 0, len(values))
	for _, stat := range slices.Sorted(maps.Keys(values)) {
		counters = append(counters, counter{stat, values[stat]})
	}
	return counters
}
