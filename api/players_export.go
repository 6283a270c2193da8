package api

import (
	"cmp"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// An export reads all of a player's history, so they get few.
const (
	exportBurst    = 3
	exportInterval = time.Minute
)

var _ = addRoute(get, "/v1/players/:id/export", tokenHolders, historyRead, exportPlayer)

func exportPlayer(c *call) (answer, error) {
	id, err := c.ownOrAnyPlayer("export")
	if err != nil {
		return answer{}, err
	}
	if c.actor.Role == world.RolePlayer {
		if wait := c.server.logins.take("export "+string(id), rate.Every(exportInterval), exportBurst, 1); wait > 0 {
			return answer{}, c.rateLimited(wait, "a player gets one export a minute")
		}
	}
	return downloadAnswer("application/jsonl", func(w io.Writer) error {
		export := playerExport{out: w, player: id, forStaff: staff.has(c.actor.Role)}
		var seq world.Seq
		err := c.store.Read(func(v *projections.View) error {
			seq = v.Seq()
			c.setSeq(seq)
			export.writePresent(&v.State)
			return export.err
		})
		for record, readErr := range c.store.Events(c.ctx, projections.Filter{Player: id}, 0, seq) {
			if err = cmp.Or(err, readErr); err != nil {
				break
			}
			err = export.writeEvent(record)
		}
		return err
	}), nil
}

// A playerExport writes lines that each have one member, whose name says what the line holds.
type playerExport struct {
	out      io.Writer
	player   world.PlayerID
	forStaff bool
	err      error // the first; nothing is written after it
}

func (x *playerExport) write(kind string, value any) (ok bool) {
	if x.err == nil {
		x.err = json.MarshalWrite(x.out, map[string]any{kind: value}, json.Deterministic(true))
	}
	if x.err == nil {
		_, x.err = io.WriteString(x.out, "\n")
	}
	return x.err == nil
}

func (x *playerExport) writePresent(state *projections.State) {
	player, share := state.Player(x.player), state.Share(x.player)
	stats := map[string]jsontext.Value{}
	for _, counter := range share.Values() {
		stats[counter.Stat], _ = json.Marshal(counter.Value, json.StringifyNumbers(true))
	}
	x.write("player", struct {
		ID     world.PlayerID `json:"id"`
		Clan   world.ClanID   `json:"clan"`
		Banned bool           `json:"banned"`
		accountView
		Stats  map[string]jsontext.Value `json:"stats"`
		Logins loginsView                `json:"logins"`
	}{x.player, player.Clan, player.Banned, accountOf(state, x.player, true), stats, loginsOf(state, x.player)})

	for buddy := range state.Buddies(x.player, "") {
		if !x.write("buddy", buddy) {
			return
		}
	}
	for spot := range state.Holdings(x.player, world.Key{}) {
		if !x.write("city", jsontext.Value(projections.AppendCity(nil, state.Settings().Grid, new(state.City(spot)), true))) {
			return
		}
	}
	for record := range state.GameRecordsOf(x.player, world.RecordID{}) {
		if !x.write("record", jsontext.Value(projections.AppendGameRecord(nil, &record, true))) {
			return
		}
	}
	for timer := range state.TimersOf(x.player) {
		if !x.forStaff || !x.write("timer", viewOfTimer(&timer)) {
			return
		}
	}
}

func (x *playerExport) writeEvent(record world.Record) error {
	event, err := record.Open()
	if err != nil || !x.forStaff && !x.playerMaySee(&event) {
		return err
	}
	shown, err := record.AppendJSON(nil, &event)
	if err != nil || x.forStaff {
		x.write("event", jsontext.Value(shown))
		return cmp.Or(err, x.err)
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(shown, &members); err != nil {
		return err
	}
	hidden := []string{"leaf", "salt", "identity"}
	if !x.playerWrote(&event) {
		hidden = append(hidden, "actor", "batch")
	}
	for _, name := range hidden {
		delete(members, name)
	}
	x.write("event", members)
	return x.err
}

// playerWrote is false for what a script did in their name, which may touch anyone's secrets.
func (x *playerExport) playerWrote(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.BatchRan:
		return e.Actor.Player() == x.player && change.Timer == ""
	case *world.TimerFailed:
		return false
	}
	return e.Actor.Player() == x.player && e.Batch == ""
}

// playerMaySee is true for what they wrote, and for changes to what was theirs. Timers and others' calls are the game's own.
func (x *playerExport) playerMaySee(e *world.Event) bool {
	switch e.Change.(type) {
	case *world.BatchRan, *world.TimerSet, *world.TimerCancelled, *world.TimerFailed, *world.TimerRetried:
		return x.playerWrote(e)
	}
	return x.playerWrote(e) || e.Change.About().Player == x.player
}
