package rules_test

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

var (
	admin  = world.Actor{Role: world.RoleAdmin, Name: "test"}
	server = world.Actor{Role: world.RoleServer, Name: "test"}
)

// A game is the rules over a real store, with a clock that the test moves.
type game struct {
	t     *testing.T
	disk  vfs.FS
	store *projections.Store
	now   world.Time
}

func newGame(t *testing.T, settings string) *game {
	g := &game{t: t, disk: vfs.NewMem(), now: world.TimeOf(time.Date(2030, 1, 1, 23, 0, 0, 0, time.UTC))}
	g.open()
	t.Cleanup(func() { must(t, g.store.Close()) })
	patch, err := world.ParseJSON([]byte(settings))
	must(t, err)
	g.expect("", world.System, &world.CreateWorld{ID: "test", Settings: patch})
	return g
}

func (g *game) open() {
	var err error
	g.store, err = projections.Open("/state", projections.Options{FS: g.disk})
	must(g.t, err)
}

func (g *game) reopen() {
	g.commit()
	must(g.t, g.store.Close())
	g.open()
}

func (g *game) commit() { must(g.t, g.store.Writer().Commit(nil)) }

func (g *game) wait(d time.Duration) { g.now = g.now.Add(d) }

func (g *game) submit(request world.Request) world.Result {
	result, events := rules.Apply(g.store.Writer().State(), rules.Stamp{Format: rules.Newest, Time: g.now}, request)
	g.store.Writer().Append(events, [32]byte{})
	return result
}

func (g *game) apply(by world.Actor, command world.Command) world.Result {
	return g.submit(world.Request{Actor: by, Command: command})
}

func (g *game) expect(code world.Code, by world.Actor, command world.Command) {
	g.t.Helper()
	if result := g.apply(by, command); codeOf(result) != code {
		g.t.Fatalf("%s %T%+v gave %v; want %q", by, command, command, result.Rejection, code)
	}
}

func (g *game) digest() (digest string) {
	g.commit()
	must(g.t, g.store.Read(func(v *projections.View) error { digest = v.Digest(); return nil }))
	return digest
}

func codeOf(result world.Result) world.Code {
	if result.Rejection == nil {
		return ""
	}
	return result.Rejection.Code
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
