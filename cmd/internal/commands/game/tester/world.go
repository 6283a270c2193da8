package tester

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// start is a Monday that also begins a month and a year.
var start = world.TimeOf(time.Date(2029, time.January, 1, 0, 0, 0, 0, time.UTC))

var (
	server = world.Actor{Role: world.RoleServer, Name: "test"}
	admin  = world.Actor{Role: world.RoleAdmin, Name: "test"}
)

// ctxBatch is deployed with the game. Through it a test has each method of ctx, just as the game's scripts do.
var ctxBatch = world.Script{Name: "<world>", Source: `
def run(ctx, call):
    if not call:
        return [name for name in dir(ctx) if name != "reject" and type(getattr(ctx, name)) == type(dir)]
    return getattr(ctx, call["method"])(*call["args"], **call["named"])
`}

// maxTimersAtOnce stops a timer that sets itself again with no delay, under which the clock would never move.
const maxTimersAtOnce = 10_000

// open deploys the game to a new sandbox.
func (s *suite) open(ctx context.Context) (err error) {
	game := raftnode.Game{Settings: s.game.Settings.Patch, Batches: append(slices.Clip(s.game.Batches), ctxBatch), Modules: s.game.Modules}
	s.sandbox, err = raftnode.NewSandbox(ctx, game, start)
	if refused := world.AsRejection(err); refused != nil {
		return s.game.Fault(refused.Detail, world.DefaultSettings)
	}
	return err
}

func (s *suite) listCtxMethods(ctx context.Context) error {
	listed, err := s.sandbox.Submit(ctx, server, &world.Call{Name: ctxBatch.Name})
	if err != nil {
		return err
	}
	return world.Unmarshal([]byte(listed.Result), &s.ctxMethods)
}

// world returns the argument of a test's function.
func (t *test) world() starlark.Value {
	w := newObject("world", map[string]method{
		"player":    t.player,
		"server":    t.staff(server),
		"admin":     t.staff(admin),
		"advance":   t.advance,
		"timers":    t.timers,
		"configure": t.configure,
		"ban":       t.moderate(func(p world.Person) world.Command { return &world.SetBan{Person: p, Banned: true} }),
		"unban":     t.moderate(func(p world.Person) world.Command { return &world.SetBan{Person: p} }),
		"erase":     t.moderate(func(p world.Person) world.Command { return &world.Erase{Person: p} }),
	})
	for _, name := range t.ctxMethods {
		w.addMethod(name, t.ctxMethod)
	}
	w.members["now"] = func() starlark.Value { return starlark.MakeInt64(int64(t.sandbox.Now()) / 1000) }
	w.members["now_ms"] = func() starlark.Value { return starlark.MakeInt64(int64(t.sandbox.Now())) }
	return w
}

func (t *test) ctxMethod(a arguments) (starlark.Value, error) {
	call, err := toJSON(dictOf([]starlark.Tuple{
		{starlark.String("method"), starlark.String(a.method)}, {starlark.String("args"), a.positional}, {starlark.String("named"), dictOf(a.named)},
	}))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.method, err)
	}
	trial, err := t.sandbox.Submit(t.ctx, server, &world.Call{Name: ctxBatch.Name, Args: call})
	if err != nil {
		return nil, t.interrupted(err)
	}
	if trial.Rejection == nil {
		return fromJSON(trial.Result)
	}
	// Of the traceback, only the message after the calls is about the test.
	_, message, _ := strings.Cut(trial.Traceback, "\nError")
	_, message, _ = strings.Cut(message, ": ")
	message = strings.TrimPrefix(message, a.method+": ")
	if trial.Rejection.Code == world.BatchFailed {
		return nil, fmt.Errorf("world.%s: %s", a.method, message)
	}
	return nil, &refusal{world.Rejection{Code: trial.Rejection.Code, Detail: message}, fmt.Sprintf("world.%s was refused: %s", a.method, message)}
}

// submit carries out a command, which what describes, and returns the result of its batch or the key of its new city.
func (t *test) submit(by world.Actor, command world.Command, what string) (starlark.Value, error) {
	trial, err := t.sandbox.Submit(t.ctx, by, command)
	if err := t.outcomeOf(trial, err, what); err != nil {
		return nil, err
	}
	if _, places := command.(*world.Place); places {
		return starlark.String(trial.Events[0].Change.About().City.String()), nil
	}
	return fromJSON(trial.Result)
}

// outcomeOf logs what a script printed, and returns its refusal or failure.
func (t *test) outcomeOf(trial raftnode.Trial, err error, what string) error {
	if err != nil {
		return t.interrupted(err)
	}
	if trial.Printed != "" {
		t.note(what + " printed: " + trial.Printed)
	}
	if trial.Rejection == nil {
		return nil
	}
	story := fmt.Sprintf("%s was refused: %s (%s)", what, trial.Rejection.Detail, trial.Rejection.Code)
	if trial.Rejection.Code == world.BatchFailed && !trial.Rejection.ByBatch {
		story = what + " failed"
	}
	return &refusal{*trial.Rejection, story + "\n" + t.game.Locate(trial.Traceback)}
}

// interrupted returns why the test was stopped, if that is what an error comes of.
func (t *test) interrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Cause(t.ctx)
	}
	return err
}

func (t *test) configure(a arguments) (starlark.Value, error) {
	var patch jsonArgument
	if err := a.unpack("patch", &patch); err != nil {
		return nil, err
	}
	return t.submit(admin, &world.Configure{Patch: patch.JSON}, "the change of settings")
}

func (t *test) moderate(command func(world.Person) world.Command) method {
	return func(a arguments) (starlark.Value, error) {
		var player string
		if err := a.unpack("player", &player); err != nil {
			return nil, err
		}
		return t.submit(admin, command(world.Person{Player: world.PlayerID(player)}), "world."+a.method)
	}
}

func (t *test) advance(a arguments) (starlark.Value, error) {
	var delay starlark.Value
	mayFail := new(starlark.List)
	if err := a.unpack("seconds", &delay, "may_fail?", &mayFail); err != nil {
		return nil, err
	}
	seconds, isNumber := starlark.AsFloat(delay)
	if most := world.MaxTimerDelay.Seconds(); !isNumber || !(seconds >= 0 && seconds <= most) {
		return nil, fmt.Errorf("advance: seconds is %s; it must be a number from 0 to %.0f", delay, most)
	}
	until := t.sandbox.Now() + world.Time(math.Round(seconds*1000))
	for atOnce := 1; ; atOnce++ {
		before := t.sandbox.Now()
		timer, trial, err := t.sandbox.FireTimer(t.ctx, until)
		if timer.ID == "" {
			return starlark.None, t.interrupted(err)
		}
		what := fmt.Sprintf("the timer of %q at %s", timer.Batch, time.Duration(t.sandbox.Now()-start)*time.Millisecond)
		err = t.outcomeOf(trial, err, what)
		if failure, failed := errors.AsType[*refusal](err); failed {
			if contains(mayFail, starlark.String(timer.Batch)) != nil {
				return nil, errors.New(failure.story) // no attempt catches this, as it would leave the clock halfway
			}
			t.note(failure.story)
		} else if err != nil {
			return nil, err
		}
		if t.sandbox.Now() > before {
			atOnce = 1
		} else if atOnce == maxTimersAtOnce {
			return nil, fmt.Errorf("%d timers have fired with no time between them; does %q set itself again with no delay?", maxTimersAtOnce, timer.Batch)
		}
	}
}

type timerView struct {
	ID     world.TimerID  `json:"id"`
	Batch  string         `json:"batch"`
	Player world.PlayerID `json:"player"`
	Due    int64          `json:"due"` // in seconds, as ctx.now is
	Args   world.JSON     `json:"args"`
	State  string         `json:"state"`
	Code   world.Code     `json:"code,omitzero"`
}

func (t *test) timers(a arguments) (starlark.Value, error) {
	var filter projections.TimerFilter
	var player, wanted string
	if err := a.unpack("batch??", &filter.Batch, "player??", &player, "state??", &wanted); err != nil {
		return nil, err
	}
	if player != "" {
		filter.Player = new(world.PlayerID(player))
	}
	states := []string{"pending", "failed"}
	if slices.Contains(states, wanted) {
		states = []string{wanted}
	} else if wanted != "" {
		return nil, fmt.Errorf("timers: state is %q; it may be pending or failed", wanted)
	}
	return t.read(func(v *projections.View) (any, error) {
		var views []timerView
		for _, state := range states {
			filter.Failed = state == "failed"
			for place, taken := range v.ScanTimers(filter, world.Timer{}) {
				if timer := v.KeptTimer(place.ID); taken {
					views = append(views, timerView{timer.ID, timer.Batch, timer.Player, int64(timer.Due) / 1000, timer.Args.OrEmpty(), state, timer.Code})
				}
			}
		}
		return views, nil
	})
}
