//go:build unix

package faulttest

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// stall opens connections that send some text, and then neither send nor read.
func (c *cluster) stall(node *harness.Node, connections int, text string) {
	for range connections {
		connection, err := net.Dial("tcp", node.HTTP)
		must(c.t, err)
		c.t.Cleanup(func() { connection.Close() })
		must(c.t, connection.(*net.TCPConn).SetReadBuffer(1<<10))
		must(c.t, failureOf(connection.Write([]byte(text))))
	}
}

// stallEverywhere holds up a node's every way of talking to a client.
func (c *cluster) stallEverywhere(node *harness.Node) {
	head := func(line string, more ...string) string {
		return strings.Join(append([]string{line + " HTTP/1.1", "Host: node", "Authorization: Bearer " + c.admin}, more...), "\r\n") + "\r\n\r\n"
	}
	c.stall(node, 300, "")
	c.stall(node, 100, head("GET /healthz"))
	c.stall(node, 100, "GET /v1/maps/Map HTTP/1.1\r\nHost: no")
	c.stall(node, 100, head("POST /v1/maps/Map", "Content-Length: 200000")+`{"name":`)
	c.stall(node, 100, head("POST /v1/batches/tally", "Content-Length: 100")+`{`)
	c.stall(node, 20, head("POST /v1/commands", "Content-Length: 4194304")+`{"commands":[`)
	c.stall(node, 20, head("POST /v1/commands", "Transfer-Encoding: chunked"))
	c.stall(node, 20, head("GET /v1/stats/stream"))
	for _, large := range []string{"/v1/maps/Map/stream?after=1", "/v1/cities", "/v1/events?limit=1000", "/v1/backup"} {
		c.stall(node, 4, head("GET "+large))
	}
}

func TestStalledClientsStarveNobody(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, calmElections, "--snapshot-entries=16", "--trailing-entries=16")
	ctx, leader := t.Context(), c.leader()
	follower := c.except(leader)[0]
	must(t, failureOf(c.at(leader).PutBatch(ctx, "tally", scripts["tally"], client.CallableByServer)))
	// More than the kernel buffers for a connection, so that the node's writes block.
	large := client.Placement{Name: "Library", Data: map[string]string{"text": strings.Repeat("a", 60_000)}}
	for range 100 {
		must(t, failureOf(c.at(leader).Place(ctx, "Map_1,1", large)))
	}
	c.newestSeq()
	c.stallEverywhere(leader)
	c.stallEverywhere(follower)

	for i, node := range []*harness.Node{leader, follower} {
		// One refusal is a failure: a client that tried again could outwait the node's deadlines.
		key, prompt := fmt.Sprint("Map_0,0_0,0_0,", i), c.client(client.Options{URLs: urlsOf(node), RetryFor: -1})
		before, err := prompt.Map(ctx, client.WorldKey, client.Linearizable())
		must(t, err)
		must(t, failureOf(prompt.Place(ctx, key, client.Placement{Name: "Oakford"})))
		must(t, failureOf(prompt.CallBatch(ctx, client.BatchCall{Name: "tally", Args: map[string]string{"key": key}})))
		must(t, failureOf(prompt.Atomically(ctx, []client.Command{client.RemoveCommand(key)})))
		for change, err := range prompt.Changes(ctx, "Map_0,0", before.Cursor) {
			if must(t, err); change.Type == "city_removed" {
				break
			}
		}
		for _, path := range []string{"/v1/cities", "/v1/events?limit=1", "/v1/digest", "/metrics", "/readyz"} {
			must(t, failureOf(c.get(node, path)))
		}
	}

	// Nor do they keep a node from replacing the store that they are reading.
	c.cutOff(everything, follower)
	last := c.metric(follower, "cadastre_wal_last_index")
	harness.Until(t, "the leader's log is cut", func() bool {
		must(t, failureOf(c.at(leader).Place(ctx, "Map_1,0", client.Placement{Name: "Hamlet"})))
		return c.metric(leader, "cadastre_wal_first_index") > last+16
	})
	c.network.reset()
	c.network.heal()
	follower.AwaitLog(installed)
	response, body, err := c.send(follower, http.MethodGet, fmt.Sprint("/v1/maps/Map?min_seq=", c.newestSeq()), "", nil)
	if must(t, err); response.StatusCode != http.StatusOK {
		t.Errorf("after the install: %s %s", response.Status, body)
	}
}
