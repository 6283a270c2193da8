//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// An outcome is the world as a game left it, all as of one event.
type outcome struct {
	seq      uint64
	replicas []replica
	cities   map[string]client.City
	stats    client.Stats
	export   string         // the file that "audit export" wrote
	log      []event        // the events in it that concern a city
	marks    map[int64]bool // that those events stored
}

// A replica is what one node says of the world.
type replica struct {
	id         string
	digest     digest
	checkpoint string
	maps       map[string]client.Map
}

type digest struct {
	Seq    uint64 `json:"seq"`
	Digest string `json:"digest"`
}

// settle reads the world, and again if a write that was left in doubt arrives meanwhile.
func (c *cluster) settle() outcome {
	c.awaitReady()
	end := outcome{export: filepath.Join(c.t.TempDir(), "history.jsonl")}
	for newest := c.newestSeq(); end.seq != newest; newest = c.newestSeq() {
		end.seq, end.cities, end.replicas = newest, c.allCities(), nil
		for _, node := range c.nodes {
			end.replicas = append(end.replicas, c.replicaAt(node, newest))
		}
		var err error
		end.stats, err = c.at(c.nodes...).Stats(c.t.Context(), client.MinSeq(newest))
		must(c.t, err)
		must(c.t, os.RemoveAll(end.export))
		c.nodes[0].Run("audit", "export", end.export).OK(c.t)
	}
	end.log, end.marks = c.cityEvents(end.export)
	return end
}

func (c *cluster) newestSeq() (seq uint64) {
	harness.Until(c.t, "a linearizable read succeeds", func() bool {
		response, _, err := c.send(c.leader(), http.MethodGet, "/v1/config?consistency=linearizable", "", nil)
		if err == nil && response.StatusCode == http.StatusOK {
			seq, _ = strconv.ParseUint(response.Header.Get("Cadastre-Seq"), 10, 64)
		}
		return seq > 0
	})
	return seq
}

func (c *cluster) allCities() map[string]client.City {
	cities := map[string]client.City{}
	for view, err := range c.at(c.nodes...).Cities(c.t.Context(), client.Linearizable()) {
		must(c.t, err)
		if _, twice := cities[view.Key]; twice {
			c.t.Fatalf("%s holds two cities", view.Key)
		}
		cities[view.Key] = view
	}
	return cities
}

func (c *cluster) replicaAt(node *harness.Node, seq uint64) replica {
	r := replica{id: node.ID, maps: c.allMaps(node, seq)}
	text, err := c.get(node, "/v1/digest")
	must(c.t, err)
	must(c.t, json.Unmarshal([]byte(text), &r.digest))
	r.checkpoint, err = c.get(node, "/v1/checkpoint")
	must(c.t, err)
	return r
}

// allMaps reads the world, each region and each country.
func (c *cluster) allMaps(node *harness.Node, seq uint64) map[string]client.Map {
	views, reader := map[string]client.Map{}, c.at(node)
	for keys := []string{client.WorldKey}; len(keys) > 0; keys = keys[1:] {
		view, err := reader.Map(c.t.Context(), keys[0], client.MinSeq(seq))
		must(c.t, err)
		if views[view.Key] = view; view.Level != "country" {
			for _, cell := range view.Cells {
				keys = append(keys, cell.Key)
			}
		}
	}
	return views
}

func (c *cluster) cityEvents(export string) (log []event, marks map[int64]bool) {
	marks = map[int64]bool{}
	file, err := os.Open(export)
	must(c.t, err)
	defer file.Close()
	for lines := json.NewDecoder(file); ; {
		var e struct {
			event
			Data holdings
		}
		if err := lines.Decode(&e); errors.Is(err, io.EOF) {
			return log, marks
		} else if err != nil {
			c.t.Fatal(fmt.Errorf("reading the export: %w", err))
		}
		if e.Type != "" && e.Key != "" {
			log, marks[e.Data.Mark] = append(log, e.event), true
		}
	}
}

// awaitOneHistory waits, in a cluster that gets no writes, until every node serves the
// same checkpoint. A node that has parted from the others has that long to repair itself.
func (c *cluster) awaitOneHistory(patience time.Duration) error {
	var partedAt time.Time
	c.newestSeq()
	for began := time.Now(); ; time.Sleep(pollInterval) {
		checkpoints, err := c.finalCheckpoints()
		switch {
		case err == nil && len(checkpoints) == 1:
			return nil
		case err == nil && partedAt.IsZero():
			partedAt = time.Now()
		case err == nil && time.Since(partedAt) > patience:
			return fmt.Errorf("the nodes have applied the same entries, and sign different checkpoints: %q", checkpoints)
		case err != nil && time.Since(began) > harness.Patience:
			c.t.Fatalf("gave up waiting until all nodes have applied the same entries: %v", err)
		}
	}
}

// finalCheckpoints returns who signs which checkpoint, if all nodes have applied the same entries.
func (c *cluster) finalCheckpoints() (map[string][]string, error) {
	checkpoints, last := map[string][]string{}, c.metric(c.nodes[0], "cadastre_wal_last_index")
	for _, node := range c.nodes {
		page, _ := c.get(node, "/metrics")
		if gauge(page, "cadastre_ready") != 1 {
			_, why := c.get(node, "/readyz")
			return nil, errors.Join(fmt.Errorf("%s is not ready", node.ID), why)
		}
		if lag, has := gauge(page, "cadastre_lag_entries"), gauge(page, "cadastre_wal_last_index"); lag != 0 || has != last {
			return nil, fmt.Errorf("%s has %d entries of %d, and has yet to apply %d", node.ID, has, last, lag)
		}
		checkpoint, err := c.get(node, "/v1/checkpoint")
		if err != nil {
			return nil, err
		}
		checkpoints[checkpoint] = append(checkpoints[checkpoint], node.ID)
	}
	return checkpoints, nil
}
