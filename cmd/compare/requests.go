package main

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
)

const mapsPath = "/v1/maps/"

// counters is how many each stat report carries.
const counters = 20

// deltas add 1 to the first counter, whose total therefore counts the reports.
var deltas = deltasOf(func(counter int) int { return counter })

func deltasOf(delta func(counter int) int) string {
	text := make([]byte, 0, 512)
	for i := 1; i <= counters; i++ {
		text = append(append(text, `,"counter`...), byte('0'+i/10), byte('0'+i%10), '"', ':')
		text = strconv.AppendInt(text, int64(delta(i)), 10)
	}
	text[0] = '{'
	return string(append(text, '}'))
}

// tokens are minted ahead, so that the generator signs nothing.
type tokens struct {
	admin, server     string
	builders, players []string // of b0, b1 and so on, and of p0, p1 and so on
}

func (l *lab) mintTokens() (err error) {
	mint := func(role world.Role, name string) (token string) {
		if err == nil {
			token, err = api.MintToken(l.secret, world.Actor{Role: role, Name: name}, 24*time.Hour)
		}
		return token
	}
	l.tokens = tokens{admin: mint(world.RoleAdmin, "compare"), server: mint(world.RoleServer, "game")}
	for i := range l.Builders {
		l.tokens.builders = append(l.tokens.builders, mint(world.RolePlayer, "b"+strconv.Itoa(i)))
	}
	for i := range l.Players {
		l.tokens.players = append(l.tokens.players, mint(world.RolePlayer, "p"+strconv.Itoa(i)))
	}
	return err
}

func (t *tokens) builder(n int) string { return t.builders[n%len(t.builders)] }

// place claims the n-th spot.
func (l *lab) place(n int) request { return l.placeAt(spot(n), n) }

func (l *lab) placeAt(key string, n int) request {
	return request{method: http.MethodPost, path: mapsPath + key, token: l.tokens.builder(n), body: `{"name":"City ` + strconv.Itoa(n) + `","data":{"walls":1}}`}
}

// placeWithKey sends a random key, as the clients do.
func (l *lab) placeWithKey(n int) request {
	r := l.place(n)
	r.idempotencyKey = rand.Text()
	return r
}

// edit picks among that many cities. It sends a server's token, because a pool of
// players' tokens would confine it to the few cities that they own.
func (l *lab) edit(cities int) func(n int) request {
	return func(n int) request {
		return request{method: http.MethodPatch, path: mapsPath + anySpot(cities), token: l.tokens.server, body: `{"data":{"gold":` + strconv.Itoa(n) + `}}`}
	}
}

// report has the players take turns.
func (l *lab) report(n int) request {
	return request{method: http.MethodPost, path: "/v1/stats", token: l.tokens.players[n%l.Players], body: "{" + l.reportFields(n, deltas) + "}"}
}

func (l *lab) reportFields(n int, deltas string) string {
	return `"client":"tab-1","n":` + strconv.Itoa(n/l.Players+1) + `,"deltas":` + deltas
}

// relayReports is a game's server passing on its players' reports.
func (l *lab) relayReports(n int) request { return l.relay(n, func() string { return deltas }) }

func (l *lab) relay(n int, deltas func() string) request {
	commands := make([]string, l.Reports)
	for i := range commands {
		number := n*l.Reports + i
		commands[i] = `{"op":"stats","player":"p` + strconv.Itoa(number%l.Players) + `",` + l.reportFields(number, deltas()) + "}"
	}
	return request{method: http.MethodPost, path: "/v1/commands", token: l.tokens.server, body: `{"commands":[` + strings.Join(commands, ",") + "]}"}
}

// read has players read the maps that key picks.
func (l *lab) read(key func(n int) string) load {
	return load{request: func(n int) request {
		return request{method: http.MethodGet, path: mapsPath + key(n), token: l.tokens.builder(n)}
	}}
}

func anySpot(among int) string { return spot(mathrand.IntN(among)) }

func anyCity(among int) func(int) string { return func(int) string { return anySpot(among) } }

func anyCountry(int) string { return parent(anySpot(spots)) }

// anyMap takes the world, a region and a country in turn.
func anyMap(n int) string {
	key := anyCountry(n)
	for range n % 3 {
		key = parent(key)
	}
	return key
}
