package drafts

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// errNeedsUpgrade makes a timer wait. An entry with its write would be refused, and hold up all timers.
var errNeedsUpgrade = refusal{quotable: true, Rejection: world.Rejection{Code: world.Unavailable, Detail: "it needs every node to be upgraded"}}

// write has the rules decide a command. If they refuse it, that depends on the
// first thing that it would have changed, as if the script had read it.
func (d *Draft) write(command world.Command, changes ...world.Read) error {
	if needed, _ := rules.Needs(&world.RunBatch{Commands: []world.Command{command}}); needed > d.Format {
		return errNeedsUpgrade
	}
	result := rules.Draft(d.overlay, rules.Stamp{Format: d.Format, Time: d.Now}, world.Call{Name: d.Batch.Name, Player: d.Player}, command)
	if result.Rejection != nil {
		if len(changes) > 0 {
			d.read(changes[0])
		}
		return refusal{Rejection: *result.Rejection}
	}
	for _, thing := range changes {
		d.Needs[thing] |= claims.Writes
	}
	d.Commands, d.Cost = append(d.Commands, command), d.Cost+result.Cost
	d.writtenBytes += len(world.Encode(make([]byte, 0, 128), command))
	return nil
}

// refuse gives a write with a malformed argument the code that its HTTP route would.
func refuse(err error) error { return refusal{Rejection: *world.AsRejection(err)} }

func (d *Draft) place(a struct {
	keyArgument
	Name    string         `json:"name" ctx:"required"`
	Data    world.JSON     `json:"data"`
	Private world.JSON     `json:"private"`
	ACL     world.ACL      `json:"acl"`
	Owner   world.PlayerID `json:"owner"`
}) ([]byte, error) {
	key, err := world.ParseKey(a.Key)
	if err = cmp.Or(err, d.overlay.Settings().Grid.Check(key)); err != nil {
		return nil, refuse(err)
	}
	// The script learns the spot, so the command must name it. A random one keeps
	// callers from choosing the same.
	if spot, free := d.overlay.FreeSpot(key, d.chance.Uint64()); free {
		key = spot.Key()
	}
	place := &world.Place{Within: key, Owner: a.Owner, Name: a.Name, Data: a.Data, Private: a.Private, ACL: a.ACL}
	if err := d.write(place, ofCity(key.Spot()), of(world.ReadPlayer, a.Owner)); err != nil {
		return nil, err
	}
	return answer(key)
}

func (d *Draft) edit(a struct {
	keyArgument
	Name    *string    `json:"name"`
	Data    world.JSON `json:"data"`
	Private world.JSON `json:"private"`
}) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	edit := &world.Edit{Target: world.Target{Spot: spot}, Data: a.Data, Private: a.Private}
	if a.Name != nil {
		edit.Name, err = *a.Name, cmp.Or(err, world.CheckCityName(*a.Name))
	}
	if err != nil {
		return nil, refuse(err)
	}
	return nil, d.write(edit, ofCity(spot))
}

func (d *Draft) remove(a keyArgument) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	if err != nil {
		return nil, refuse(err)
	}
	return nil, d.write(&world.Remove{Target: world.Target{Spot: spot}}, ofCity(spot), d.ownerOf(spot))
}

func (d *Draft) transfer(a struct {
	keyArgument
	Owner world.PlayerID `json:"owner" ctx:"required"`
}) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	if err != nil {
		return nil, refuse(err)
	}
	transfer := &world.Transfer{Target: world.Target{Spot: spot}, Owner: a.Owner}
	return nil, d.write(transfer, ofCity(spot), d.ownerOf(spot), of(world.ReadPlayer, a.Owner))
}

func (d *Draft) ownerOf(spot world.Spot) world.Read {
	return of(world.ReadPlayer, d.overlay.City(spot).Owner)
}

func (d *Draft) setACL(a struct {
	keyArgument
	world.ACL
}) ([]byte, error) {
	spot, err := world.ParseSpot(a.Key)
	if err != nil {
		return nil, refuse(err)
	}
	return nil, d.write(&world.SetACL{Target: world.Target{Spot: spot}, ACL: a.ACL}, ofCity(spot))
}

func (d *Draft) addStats(a struct {
	Deltas *world.Counters `json:"deltas"`
	Player *world.PlayerID `json:"player"`
	Values *world.Counters `json:"values"`
}) ([]byte, error) {
	player, err := d.whom(a.Player)
	if err != nil {
		return nil, err
	}
	if (a.Deltas == nil) == (a.Values == nil) {
		return nil, errors.New("give either deltas or values")
	}
	report := &world.Report{Player: player, Counters: *cmp.Or(a.Deltas, a.Values), Absolute: a.Values != nil}
	return nil, d.write(report, of(world.ReadShare, player))
}

func (d *Draft) schedule(a struct {
	Seconds world.JSON      `json:"seconds" ctx:"required"`
	Batch   string          `json:"batch" ctx:"required"`
	Args    world.JSON      `json:"args"`
	Player  *world.PlayerID `json:"player"`
}) ([]byte, error) {
	seconds, err := strconv.ParseFloat(string(a.Seconds), 64)
	if most := world.MaxTimerDelay.Seconds(); err != nil || seconds > most {
		return nil, fmt.Errorf("seconds must be a number up to %.0f", most)
	}
	// A script that aims at a fixed time finds it past after an outage.
	seconds = max(seconds, 0)
	// Up to a whole millisecond, as a timer is never early; but 1.1 s is 1100 ms, however its float errs.
	delay := int64(math.Ceil(math.Round(seconds*1e6) / 1000))
	player := *cmp.Or(a.Player, &d.Player)
	if err := rules.CheckTimerLimit(d.overlay, player, d.Timer); err != nil {
		return nil, refusal{Rejection: *world.AsRejection(err), quotable: player == d.Player}
	}
	d.timers++
	if d.timers == 1 {
		d.firstTimer = d.newTimerID()
	}
	id := world.TimerID(scripts.TimerID(d.firstTimer, d.timers))
	timer := &world.Schedule{ID: id, DelayMillis: delay, Batch: a.Batch, Args: a.Args.OrEmpty()}
	if player != d.Player {
		timer.NamesPlayer, timer.Player = true, player
	}
	if err := d.write(timer); err != nil {
		return nil, err
	}
	return answer(timer.ID)
}

var lastTimer struct {
	sync.Mutex
	micros int64
}

// newTimerID returns ids that sort in the order in which they were made. The
// random end tells apart those of two leaders whose clocks differ.
func (d *Draft) newTimerID() string {
	if d.Seed != 0 {
		return fmt.Sprintf("%014x-%08x", d.Seed, 0)
	}
	lastTimer.Lock()
	defer lastTimer.Unlock()
	lastTimer.micros = max(lastTimer.micros+1, int64(clock.Now())*1000)
	return fmt.Sprintf("%014x-%08x", lastTimer.micros, rand.Uint32())
}

// cancel answers whether the timer was pending, so that a script refunds only what it stopped.
func (d *Draft) cancel(a struct {
	ID world.TimerID `json:"id" ctx:"required"`
}) ([]byte, error) {
	if a.ID.Check() != nil {
		return answer(false)
	}
	timer := of(world.ReadTimer, a.ID)
	d.read(timer)
	if d.overlay.Timer(a.ID).Version == 0 {
		return answer(false)
	}
	if err := d.write(&world.CancelTimer{ID: a.ID}, timer); err != nil {
		return nil, err
	}
	return answer(true)
}

const maxDetailBytes = 1024

var validCode = regexp.MustCompile(`^[\w.-]{1,64}$`)

func (d *Draft) reject(a struct {
	Code   world.Code `json:"code" ctx:"required"`
	Detail string     `json:"detail"`
}) ([]byte, error) {
	if !validCode.MatchString(string(a.Code)) {
		return nil, fmt.Errorf("the code %.80q must be 1 to 64 letters, digits, dots, dashes or underscores, such as too_poor", a.Code)
	}
	detail := strings.ToValidUTF8(a.Detail[:min(len(a.Detail), maxDetailBytes)], "")
	return nil, refusal{Rejection: world.Rejection{Code: a.Code, ByBatch: true,
		Detail: cmp.Or(detail, fmt.Sprintf("the batch %q refused the call", d.Batch.Name))}}
}
