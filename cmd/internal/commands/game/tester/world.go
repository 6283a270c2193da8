package tester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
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
		"ban":       t.ban,
		"unban":     t.unban,
		"erase":     t.erase,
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

func (t *test) ban(a arguments) (starlark.Value, error) {
	var player string
	var seconds int32
	if err := a.unpack("player", &player, "seconds??", &seconds); err != nil {
		return nil, err
	}
	ban := &world.SetBan{Person: world.Person{Player: world.PlayerID(player)}, Banned: true}
	if seconds != 0 {
		ban.Until = t.sandbox.Now().Add(time.Duration(seconds) * time.Second)
	}
	return t.submit(admin, ban, "the ban")
}

func (t *test) unban(a arguments) (starlark.Value, error) {
	var player string
	if err := a.unpack("player", &player); err != nil {
		return nil, err
	}
	return t.submit(admin, &world.SetBan{Person: world.Person{Player: world.PlayerID(player)}}, "the end of the ban")
}

// erase first calls the batch that on_erase names, as the route does. If that is refused, it erases the player and then says so.
func (t *test) erase(a arguments) (starlark.Value, error) {
	var player string
	erasure := new(world.Erase)
	if err := a.unpack("player", &player, "everything?", &erasure.Everything); err != nil {
		return nil, err
	}
	erasure.Player = world.PlayerID(player)
	var refused error
	if batch := t.sandbox.Store().Settings().OnErase; batch != "" {
		call := &world.Call{Name: batch, Player: erasure.Player, Args: world.JSON(fmt.Sprintf(`{"everything":%t}`, erasure.Everything))}
		_, refused = t.submit(admin, call, fmt.Sprintf("the call of %q, which on_erase names,", batch))
	}
	_, err := t.submit(admin, erasure, "the erasure")
	return starlark.None, cmp.Or(err, refused)
}
