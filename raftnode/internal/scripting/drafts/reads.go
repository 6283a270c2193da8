package drafts

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
)

// maxPage is how many cities, members or records one call lists.
const maxPage = 1000

func ofCity(spot world.Spot) world.Read { return world.Read{Kind: world.ReadCity, City: spot.Key()} }

func of[ID ~string](kind world.ReadKind, id ID) world.Read {
	return world.Read{Kind: kind, ID: string(id)}
}

// read notes that the outcome depends on a thing, as it was before the script's own
// writes. It reports whether that is new.
func (d *Draft) read(thing world.Read) bool {
	if d.Needs[thing]&claims.Reads != 0 {
		return false
	}
	d.noteRead(thing, thing)
	return true
}

// readRange is read for a range of records, which is claimed by the part of the collection that holds it.
func (d *Draft) readRange(span world.RecordRange) {
	thing := rules.ReadOfRange(span)
	if d.ranges[thing] {
		return
	}
	if d.ranges == nil {
		d.ranges = map[world.Read]bool{}
	}
	d.ranges[thing] = true
	d.noteRead(thing, partHolding(span))
}

func (d *Draft) noteRead(thing, claim world.Read) {
	d.Needs[claim] |= claims.Reads
	if hash, assumed := d.hashes[thing]; assumed {
		thing.ContentHash = hash
	} else {
		thing.Version = rules.Version(d.base, thing)
	}
	d.Reads = append(d.Reads, thing)
}

func (d *Draft) checkReads() error {
	switch {
	case len(d.Reads)+d.listed > MaxReads:
		return fmt.Errorf("a run may read %d cities, players, clans, timers and records, with each list and each record in it", MaxReads)
	case d.ReadBytes > MaxReadBytes:
		return fmt.Errorf("a run may read %d MiB of records", MaxReadBytes>>20)
	}
	return nil
}

// answer writes a value for the script. Dicts keep the order of their keys, so it is fixed.
func answer(value any) ([]byte, error) { return json.Marshal(value, json.Deterministic(true)) }

func none() ([]byte, error) { return []byte(world.Null), nil }

type keyArgument struct {
	Key string `json:"key" ctx:"required"`
}

// city is None for whatever names no city, so that one check covers all that a player may send.
func (d *Draft) city(a keyArgument) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	if err != nil {
		return none()
	}
	d.read(ofCity(spot))
	return d.cityView(spot), nil
}

func (d *Draft) cityView(spot world.Spot) []byte {
	city := d.overlay.City(spot)
	if !city.Exists() {
		return []byte(world.Null)
	}
	city.Version = d.versionToShow(ofCity(spot), city.Version)
	return projections.AppendCity(make([]byte, 0, 512), d.overlay.Settings().Grid, &city, true)
}

// usedCity notes the read of a city that was sent with the job.
func (d *Draft) usedCity(a keyArgument) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	d.read(ofCity(spot))
	return nil, err
}

// mapView notes no read of a map: every placement changes the world's.
func (d *Draft) mapView(a keyArgument) ([]byte, error) {
	key, err := world.ParseKey(a.Key)
	switch {
	case err != nil || d.overlay.Settings().Grid.Check(key) != nil:
		return none()
	case key.Level() == world.LevelCity:
		return d.city(a)
	}
	view, _ := d.overlay.AppendMap(nil, key)
	return view, nil
}

// whom returns the player that a method names, or else the one for whom the script runs.
func (d *Draft) whom(named *world.PlayerID) (world.PlayerID, error) {
	switch {
	case named != nil:
		return *named, named.Check()
	case d.Player == "":
		return "", errors.New("this run is for no player, so name one")
	}
	return d.Player, nil
}

func pageSize(limit *int) (int, error) {
	switch {
	case limit == nil:
		return maxPage, nil
	case *limit < 0 || *limit > maxPage:
		return 0, fmt.Errorf("limit must be 0 to %d", maxPage)
	}
	return *limit, nil
}

func (d *Draft) cities(a struct {
	Player *world.PlayerID `json:"player"`
	After  string          `json:"after"`
	Limit  *int            `json:"limit"`
}) ([]byte, error) {
	player, playerErr := d.whom(a.Player)
	limit, limitErr := pageSize(a.Limit)
	after, err := world.ParseKey(cmp.Or(a.After, "Map"))
	if err := cmp.Or(playerErr, limitErr, err); err != nil {
		return nil, err
	}
	d.read(of(world.ReadPlayer, player))
	var spots []world.Spot
	for spot := range d.overlay.Holdings(player, after) {
		if len(spots) == limit {
			break
		}
		spots = append(spots, spot)
	}
	return answer(spots)
}

func (d *Draft) stats(a struct {
	Player *world.PlayerID `json:"player"`
}) ([]byte, error) {
	if a.Player == nil {
		return d.worldStats()
	}
	if err := a.Player.Check(); err != nil {
		return nil, err
	}
	d.read(of(world.ReadShare, *a.Player))
	d.read(world.Read{Kind: world.ReadSettings})
	share, values := d.overlay.Share(*a.Player), map[string]int64{}
	for stat := range d.overlay.Settings().Stats {
		values[stat] = share.Value(stat)
	}
	return answer(values)
}

// worldStats notes no read, as every report changes the totals. The view has them
// in strings for JavaScript's sake; a script gets integers.
func (d *Draft) worldStats() ([]byte, error) {
	var view struct {
		Totals map[string]jsontext.Value `json:"totals"`
		Rest   map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // the linter knows this option by an older name
	}
	text, _ := d.overlay.AppendStats(nil)
	if err := json.Unmarshal(text, &view); err != nil {
		return nil, err
	}
	for stat, quoted := range view.Totals {
		view.Totals[stat] = quoted[1 : len(quoted)-1]
	}
	return answer(view)
}

func (d *Draft) clan(a struct {
	ID     *world.ClanID   `json:"id"`
	Player *world.PlayerID `json:"player"`
	After  world.Seq       `json:"after"`
	Limit  *int            `json:"limit"`
}) ([]byte, error) {
	id, idErr := d.whichClan(a.ID, a.Player)
	limit, err := pageSize(a.Limit)
	if err := cmp.Or(idErr, err); err != nil {
		return nil, err
	}
	if id.Check() != nil {
		return none()
	}
	d.read(of(world.ReadClan, id))
	clan := d.overlay.Clan(id)
	if !clan.Exists() {
		return none()
	}
	view := struct {
		ID      world.ClanID     `json:"id"`
		Leader  world.PlayerID   `json:"leader"`
		Size    int64            `json:"size"`
		Members []world.PlayerID `json:"members"`
		Next    *world.Seq       `json:"next,omitzero"`
	}{ID: id, Leader: clan.Leader, Size: clan.Size}
	last := a.After
	for member := range d.overlay.Members(id, a.After) {
		if len(view.Members) == limit {
			view.Next = &last
			break
		}
		view.Members, last = append(view.Members, member.Player), member.Joined
	}
	return answer(view)
}

func (d *Draft) whichClan(id *world.ClanID, named *world.PlayerID) (world.ClanID, error) {
	if id != nil && named != nil {
		return "", errors.New("give id or player, not both")
	}
	if id != nil {
		return *id, nil
	}
	player, err := d.whom(named)
	if err != nil {
		return "", err
	}
	d.read(of(world.ReadPlayer, player))
	return d.overlay.Player(player).Clan, nil
}

var rights = map[string]world.Right{"read": world.RightRead, "write": world.RightWrite, "manage": world.RightManage}

func (d *Draft) can(a struct {
	keyArgument
	Right  string          `json:"right" ctx:"required"`
	Player *world.PlayerID `json:"player"`
}) ([]byte, error) {
	needed, known := rights[a.Right]
	if !known {
		return nil, fmt.Errorf("%.64q is not a right; use read, write or manage", a.Right)
	}
	player, err := d.whom(a.Player)
	if err != nil {
		return nil, err
	}
	spot, err := world.ParseSpot(a.Key)
	if err != nil {
		return answer(false)
	}
	d.read(ofCity(spot))
	city := d.overlay.City(spot)
	if city.Owner != player && city.ACL.Len() > 0 {
		// Clans and buddies are in the versions of these two.
		d.read(of(world.ReadPlayer, player))
		d.read(of(world.ReadPlayer, city.Owner))
	}
	return strconv.AppendBool(nil, city.Exists() && d.overlay.Right(player.Actor(), &city) >= needed), nil
}
