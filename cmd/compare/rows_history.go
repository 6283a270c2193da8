package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"

	"example.com/cadastre/api/client"
)

// probes is how many reads of each kind a turn makes, one at a time.
const probes = 100

func (l *lab) historyRow(ctx context.Context) error {
	c, err := l.fullWorld(ctx, l.Cities)
	if err == nil {
		err = c.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	live, err := c.api.Digest(ctx)
	if err != nil {
		return err
	}
	if err := l.probeHistory(ctx, c, int(live.Seq)); err != nil {
		return err
	}

	file := l.path("history.jsonl")
	defer os.Remove(file)
	auditing := func(want string, args ...string) entrant {
		return entrant{name: "audit " + args[0], run: func(ctx context.Context) (sample, error) { return l.audit(ctx, live, want, args) }}
	}
	exported, err := auditing("", "export", file, "--url", c.url(), "--secret-file", l.secretFile()).run(ctx)
	if err != nil {
		return err
	}
	l.judge("Events exported", &exported.Value, perSecond, goal{})

	digest, _ := json.Marshal(live) // Cannot fail: it holds a number and text.
	work := "History of " + english.Sprint(live.Seq) + " events"
	figures, err := l.interleave(ctx, work, perSecond, l.placing(l.bare(), l.place),
		auditing(fmt.Sprintf("Verified %d events", live.Seq), "verify", file), auditing(string(digest), "replay", file))
	if err != nil || figures[0] == nil {
		return err
	}
	for i, ours := range figures[1:] {
		l.judge(work+", "+ours.Subject+" against bare Echo", new(ours.Median/figures[0].Median), "×", atLeast([]float64{2, 3}[i]))
	}
	return nil
}

// audit runs an audit command, which must print what is wanted, and returns its events a second.
func (l *lab) audit(ctx context.Context, live client.Digest, want string, args []string) (sample, error) {
	run := command(l.Cadastre, append([]string{"audit"}, args...)...)
	run.Env = append(run.Env, "TMPDIR="+l.dir)
	began := time.Now()
	output, err := run.Output()
	took := time.Since(began)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	if err == nil && !strings.Contains(string(output), want) {
		err = fmt.Errorf("it printed %s, and not %s", output, want)
	}
	if err := errors.Join(ctx.Err(), err); err != nil {
		return sample{}, err
	}
	return sample{Value: float64(live.Seq) / took.Seconds()}, nil
}

// probeHistory times the slowest of many reads, each of a random moment.
func (l *lab) probeHistory(ctx context.Context, c *cluster, events int) error {
	// City n was placed by about event n, give or take the requests that were under way.
	early := func(at int) string { return anySpot(max(1, at/2)) }
	past := func(key func(at int) string) func(int) string {
		return func(at int) string { return fmt.Sprintf("%s%s?at=%d", mapsPath, key(at), at) }
	}
	for _, read := range []struct {
		name string
		path func(at int) string
	}{
		{"inclusion proof", func(at int) string {
			return fmt.Sprintf("/v1/proofs/inclusion?seq=%d&size=%d", 1+mathrand.IntN(at), at)
		}},
		{"consistency proof", func(at int) string {
			return fmt.Sprintf("/v1/proofs/consistency?from=%d&to=%d", 1+mathrand.IntN(at), at)
		}},
		{"past world", past(func(int) string { return client.WorldKey })},
		{"past region", past(func(at int) string { return parent(parent(early(at))) })},
		{"past country", past(func(at int) string { return parent(early(at)) })},
		{"past city", past(early)},
		{"past stats", func(at int) string { return fmt.Sprintf("/v1/stats?at=%d", at) }},
		{"events of a city", func(at int) string { return "/v1/events?key=" + early(at) }},
	} {
		if err := l.timeSlowest(ctx, c, "reads: "+read.name, 100, func() string { return read.path(events - mathrand.IntN(events/2)) }); err != nil {
			return err
		}
	}
	return nil
}

// timeSlowest holds the slowest of many reads to a number of milliseconds.
func (l *lab) timeSlowest(ctx context.Context, c *cluster, what string, most float64, path func() string) error {
	work := fmt.Sprintf("Slowest of %d %s", probes, what)
	figures, err := l.interleave(ctx, work, "ms", entrant{name: "Cadastre", run: func(ctx context.Context) (slowest sample, _ error) {
		for range probes {
			url, began := c.url()+path(), time.Now()
			if _, _, err := get(ctx, url, l.tokens.admin); err != nil {
				return slowest, err
			}
			slowest.Value = max(slowest.Value, time.Since(began).Seconds()*1000)
		}
		return slowest, nil
	}})
	if err == nil {
		l.judge(work, &figures[0].Median, "ms", atMost(most))
	}
	return err
}
