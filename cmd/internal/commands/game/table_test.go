package game

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A table is where the example game is played: real nodes, set up as its manual says.
type table struct {
	*testing.T
	admin *client.Client
}

func example(t *testing.T) string {
	path, err := filepath.Abs("../../../../docs/examples/marches")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func newTable(t *testing.T, nodes ...*harness.Node) table {
	nodes[len(nodes)-1].Run("game", "deploy", example(t)).OK(t)
	return table{t, harness.Client(t, nodes...)}
}

type player struct {
	table
	*client.Client
	id, token string
}

func (t table) seat(id string) player {
	login, err := t.admin.PlayerToken(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	return player{t, t.admin.WithToken(login.Token), id, login.Token}
}

type args = map[string]any

// call returns a batch's result, or the code of its refusal.
func (p player) call(batch string, with args) string {
	answer, err := p.CallBatch(p.Context(), client.BatchCall{Name: batch, Args: with})
	if problem, refused := errors.AsType[*client.Error](err); refused {
		return string(problem.Code)
	} else if err != nil {
		return err.Error()
	}
	return string(answer.Result)
}

func (p player) plays(batch string, with args, want string) {
	p.Helper()
	if got := p.call(batch, with); got != want {
		p.Fatalf("%s: %s %v -> %s, want %s", p.id, batch, with, got, want)
	}
}

// A town is what the game keeps of a city.
type town struct {
	Owner        string
	Gold, Troops int
}

func (t table) town(key string) town {
	t.Helper()
	city, err := t.admin.City(t.Context(), key, client.Linearizable())
	if err != nil {
		t.Fatal(err)
	}
	found := town{Owner: city.Owner}
	if err := json.Unmarshal(city.Private, &found); err != nil {
		t.Fatal(err)
	}
	return found
}

func (t table) expect(key string, want town) {
	t.Helper()
	if got := t.town(key); got != want {
		t.Fatalf("%s is %+v, want %+v", key, got, want)
	}
}

// awaitArrivals waits until no march is on the road.
func (t table) awaitArrivals() {
	t.Helper()
	harness.Until(t, "all marches have arrived", func() bool {
		for range t.admin.Records(t.Context(), "marches", client.RecordFilter{Limit: 1}, client.Linearizable()) {
			return false
		}
		return true
	})
}
