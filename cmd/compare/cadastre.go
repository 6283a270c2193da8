package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/cadastre/api/client"
)

// A cluster is Cadastre as its users run it: real processes, with everything on.
type cluster struct {
	cleanup
	lab   *lab
	dir   string
	nodes []*node
	api   *client.Client
}

type node struct {
	*process
	id, url  string
	profiler string // its address, in a build that has one
	args     []string
}

// settings are the defaults, with the counters that the load reports and room
// for each builder's many cities. The rate limit stays on.
func settings() map[string]any {
	stats := map[string]any{}
	for i := 1; i <= counters; i++ {
		stats[fmt.Sprintf("counter%02d", i)] = map[string]bool{"leaderboard": i == 1}
	}
	return map[string]any{"max_cities_per_player": spots, "stats": stats}
}

func (l *lab) startCadastre(ctx context.Context, size int) (*cluster, error) {
	return l.startCadastreIn(ctx, size, func(string) error { return nil })
}

// startCadastreIn first lets prepare fill the directory that holds each node's.
func (l *lab) startCadastreIn(ctx context.Context, size int, prepare func(dir string) error) (_ *cluster, err error) {
	c := &cluster{lab: l}
	defer func() {
		if err != nil {
			c.stop()
		}
	}()
	if c.dir, err = l.scratch("cadastre", &c.cleanup); err != nil {
		return nil, err
	}
	if err := prepare(c.dir); err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(3 * size)
	if err != nil {
		return nil, err
	}
	for i := range size {
		n := &node{id: "n" + strconv.Itoa(i+1), url: "http://" + addresses[3*i], profiler: addresses[3*i+2]}
		n.args = []string{"serve", "--data", filepath.Join(c.dir, n.id), "--id", n.id, "--http", addresses[3*i], "--raft", addresses[3*i+1], "--secret-file", l.secretFile()}
		if i > 0 {
			n.args = append(n.args, "--join", c.url())
		}
		c.nodes = append(c.nodes, n)
		if err := c.start(ctx, n); err != nil {
			return nil, err
		}
	}
	if c.api, err = client.New(client.Options{URLs: []string{c.url()}, Token: c.lab.tokens.admin, AttemptTimeout: time.Minute}); err != nil {
		return nil, err
	}
	if _, err := c.api.PatchSettings(ctx, settings()); err != nil {
		return nil, err
	}
	return c, c.nodes[0].await(ctx, c.allVote)
}

// url is that of the first node, which founded the cluster and leads it.
func (c *cluster) url() string { return c.nodes[0].url }

func (c *cluster) start(ctx context.Context, n *node) error {
	serve := command(c.lab.Cadastre, slices.Concat(n.args, c.lab.ServeArg)...)
	serve.Env = append(serve.Env, profilerVariable+"="+n.profiler)
	started, err := c.lab.spawn("cadastre-"+n.id, serve)
	if err != nil {
		return err
	}
	n.process = started
	c.add(func() { started.end(os.Kill) })
	return n.await(ctx, func(ctx context.Context) error {
		_, _, err := get(ctx, n.url+"/readyz", c.lab.tokens.admin)
		return err
	})
}

// restart stops the first node in good order, and times its return to readiness.
func (c *cluster) restart(ctx context.Context) (time.Duration, error) {
	c.nodes[0].end(syscall.SIGTERM)
	begun := time.Now()
	err := c.start(ctx, c.nodes[0])
	return time.Since(begun), err
}

// allVote holds a run back until a write needs a true quorum: nodes join without a vote.
func (c *cluster) allVote(ctx context.Context) error {
	membership, err := c.api.Cluster(ctx)
	if err != nil {
		return err
	}
	if len(membership.Nodes) != len(c.nodes) || slices.ContainsFunc(membership.Nodes, func(m client.Member) bool { return !m.Voter }) {
		return fmt.Errorf("not all %d nodes vote yet: %+v", len(c.nodes), membership.Nodes)
	}
	return nil
}

// events returns the number of the first node's newest event.
func (c *cluster) events(ctx context.Context) (int, error) {
	_, header, err := get(ctx, c.url()+"/v1/config", c.lab.tokens.admin)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(header.Get("Cadastre-Seq"))
}

// catchUp waits until every node has applied all that was acknowledged, and has
// indexed it for the history.
func (c *cluster) catchUp(ctx context.Context) error {
	seq, err := c.gauge(ctx, c.nodes[0], "cadastre_seq")
	if err != nil {
		return err
	}
	for _, n := range c.nodes {
		if err := n.await(ctx, func(ctx context.Context) error {
			// The index rests between its runs. A read of the past ends the rest.
			if _, _, err := get(ctx, fmt.Sprintf("%s%sMap_0,0_0,0?min_seq=%d&at=%[3]d", n.url, mapsPath, seq), c.lab.tokens.admin); err != nil {
				return err
			}
			indexed, err := c.gauge(ctx, n, "cadastre_history_seq")
			if err == nil && indexed < seq {
				err = fmt.Errorf("%s has indexed %d of %d events", n.id, indexed, seq)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) gauge(ctx context.Context, n *node, name string) (int, error) {
	metrics, _, err := get(ctx, n.url+"/metrics", c.lab.tokens.admin)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(metrics)) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return int(number), err
		}
	}
	return 0, fmt.Errorf("%s has no metric %s", n.id, name)
}

func (c *cluster) cities(ctx context.Context) (int, error) {
	overview, err := c.api.Map(ctx, client.WorldKey)
	return overview.Cities, err
}

// reports returns how many were counted: each adds 1 to the first counter.
func (c *cluster) reports(ctx context.Context) (int, error) {
	stats, err := c.api.Stats(ctx)
	return int(stats.Totals["counter01"].Int().Int64()), err
}

func get(ctx context.Context, url, token string) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.200s", url, response.Status, body)
	}
	return body, response.Header, err
}
