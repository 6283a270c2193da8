package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/cadastre/api/client"
)

const requestTimeout = 30 * time.Second

// noAnswer stands among the server's codes for a request that got no reply.
const noAnswer client.Code = "no_answer"

var errNoSpotLeft = errors.New("every spot has been tried")

// A connection sends one request at a time to one node. It does not go through
// the Go client, whose retries would hide failures and whose decoding would
// take processor time from a server on the same machine.
type connection struct {
	http       *http.Client
	url, token string
	first      int // of its players, who are as far apart as there are connections
	current    int
}

func newConnection(url, token string, number int) *connection {
	return &connection{
		http: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment},
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		url: strings.TrimRight(url, "/"), token: token, first: number, current: number,
	}
}

// act makes one request for the connection's next player. Its error is a
// [client.Code] or errNoSpotLeft.
func (g *game) act(ctx context.Context, c *connection, what action) (err error) {
	if c.current += len(g.connections); c.current >= len(g.players) {
		c.current = c.first
	}
	player := &g.players[c.current]
	switch what {
	case place:
		key, ok := g.spots.next()
		if !ok {
			return errNoSpotLeft
		}
		err = c.send(ctx, http.MethodPost, "/v1/maps/"+key, client.Placement{Name: "Benchmark", Owner: g.id(c.current), Data: cityData{}})
	case edit:
		if err = c.send(ctx, http.MethodPatch, "/v1/maps/"+player.home, client.Patch{Data: cityData{player.edits + 1}}); err == nil {
			player.edits++
		}
	case read:
		err = c.send(ctx, http.MethodGet, "/v1/maps/"+g.spots.anyMap(), nil)
	default:
		player.reports++
		err = c.send(ctx, http.MethodPost, "/v1/stats", client.Report{
			Player: g.id(c.current), Deltas: map[string]int64{g.stat: 1}, Client: "bench", N: uint64(player.reports),
		})
	}
	if err == nil {
		g.tallies[what].acknowledged.Add(1)
	} else if errors.Is(err, noAnswer) || errors.Is(err, client.ErrOutcomeUnknown) {
		g.tallies[what].inDoubt.Add(1)
	}
	return err
}

// cityData counts a city's edits, so that a lost one shows.
type cityData struct {
	Edits int `json:"edits"`
}

func (c *connection) send(ctx context.Context, method, path string, body any) error {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // Cannot fail: the bodies are plain structs.
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(encoded))
	if err != nil {
		return client.ErrMalformed
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return noAnswer
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		if _, err := io.Copy(io.Discard, response.Body); err != nil {
			return noAnswer
		}
		return nil
	}
	var problem client.Error
	if text, err := io.ReadAll(io.LimitReader(response.Body, 64<<10)); err != nil || json.Unmarshal(text, &problem) != nil || problem.Code == "" {
		return noAnswer // A proxy's, which says nothing of what the node did.
	}
	return problem.Code
}
