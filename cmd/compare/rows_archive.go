package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const (
	// The row archive takes its figures at each tenth of its reports, and a node keeps a fiftieth.
	archiveStages, keptShare = 10, 50
	archiveConnections       = 16
	storeUser, storePassword = "compare", "only on loopback"
)

// An archiving is a node with an archive, and the folder that holds the objects.
type archiving struct {
	*cluster
	objects string
	sent    int // requests
}

// archiveRow sends random reports in bulk to a node that has an archive.
func (l *lab) archiveRow(ctx context.Context) error {
	var stop cleanup
	defer stop.stop()
	plain, err := l.startCadastre(ctx, 1)
	if err != nil {
		return err
	}
	stop.add(plain.stop)
	a, err := l.startArchiving(ctx, &stop)
	if err != nil {
		return err
	}
	// Both nodes take the first stage in turns. The clock runs until the archive has sealed all that it can.
	turn, without := l.Archived/archiveStages/l.Rounds, &archiving{cluster: plain}
	if err := l.contest(ctx, "Reports in bulk, with an archive", perSecond, a.reporting("Cadastre", turn), rival{without.reporting("none", turn), atLeast(0.9)}); err != nil {
		return err
	}
	plain.stop()
	var disks, joins []float64
	for stage := 1; stage <= archiveStages && err == nil; stage++ {
		if stage > 1 {
			l.turn = "later stages"
			finish := l.profile(ctx, a.cluster, l.Duration)
			_, err = a.report(ctx, l.Archived/archiveStages)
			err = errors.Join(err, finish())
		}
		disk, diskErr := a.gauge(ctx, a.nodes[0], "cadastre_disk_state_bytes")
		disks, err = append(disks, float64(disk)/(1<<20)), errors.Join(err, diskErr)
		l.judge(english.Sprintf("Local state after %d reports", a.sent*l.Reports), &disks[stage-1], "MiB", goal{})
		if err == nil && (stage == 1 || stage == archiveStages) {
			joined, joinErr := a.joinReplica(ctx)
			joins, err = append(joins, joined.took.Seconds()), joinErr
			l.judge(english.Sprintf("Time to join after %d reports", a.sent*l.Reports), new(joined.took.Seconds()), "s", goal{})
		}
	}
	if err != nil {
		return err
	}
	l.judge("The last join against the first", new(joins[1]/joins[0]), "×", atMost(2))
	sealed, err := a.gauge(ctx, a.nodes[0], "cadastre_archived_seq")
	stored, diskErr := diskUsage(a.objects)
	if err := errors.Join(err, diskErr); err != nil {
		return err
	}
	l.judge("Archive for a report of 20 random deltas, with its index and the saved views", new(float64(stored)/float64(sealed)), "bytes", atMost(100))
	return a.probeCold(ctx, sealed/2)
}

// startArchiving uses a MinIO server if that program is on PATH, and otherwise a directory.
func (l *lab) startArchiving(ctx context.Context, stop *cleanup) (*archiving, error) {
	objects, err := l.scratch("objects", stop)
	if err != nil {
		return nil, err
	}
	address := "file://" + objects
	if endpoint, err := l.startMinIO(ctx, objects, stop); err != nil {
		return nil, err
	} else if endpoint != "" {
		address = "s3://worlds?region=us-east-1&endpoint=" + endpoint
	}
	usual := l.ServeArg
	stop.add(func() { l.ServeArg = usual })
	l.ServeArg = append([]string{"--archive", address, "--keep-events", strconv.Itoa(l.Archived / keptShare)}, usual...)
	c, err := l.startCadastre(ctx, 1)
	if err == nil {
		stop.add(c.stop)
	}
	return &archiving{cluster: c, objects: objects}, err
}

func (l *lab) startMinIO(ctx context.Context, dir string, stop *cleanup) (endpoint string, _ error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return "", err
	}
	server := command("minio", "server", dir, "--address", addresses[0], "--certs-dir", l.path("certificates"), "--quiet")
	if server.Err != nil {
		logf("%s: minio is not on PATH, so the archive is a directory. To install it: micromamba install -c conda-forge minio-server", l.row.Name)
		return "", nil
	}
	server.Env = []string{"HOME=" + l.dir, "MINIO_ROOT_USER=" + storeUser, "MINIO_ROOT_PASSWORD=" + storePassword,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_CI_CD=on"}
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "worlds"), 0o700), // each folder is a bucket
		os.Setenv("AWS_ACCESS_KEY_ID", storeUser), os.Setenv("AWS_SECRET_ACCESS_KEY", storePassword), os.Unsetenv("AWS_SESSION_TOKEN")); err != nil {
		return "", err
	}
	started, err := l.spawn("minio", server)
	if err != nil {
		return "", err
	}
	stop.add(func() { started.end(os.Kill) })
	endpoint = "http://" + addresses[0]
	return endpoint, started.await(ctx, func(ctx context.Context) error {
		_, _, err := get(ctx, endpoint+"/minio/health/cluster", "")
		return err
	})
}

func (a *archiving) reporting(name string, reports int) entrant {
	return entrant{name: name, run: func(ctx context.Context) (sample, error) { return a.report(ctx, reports) }}
}

// report sends so many reports, and waits until they are indexed and sealed.
func (a *archiving) report(ctx context.Context, reports int) (sample, error) {
	l, began := a.lab, time.Now()
	before, err := a.events(ctx)
	if err != nil {
		return sample{}, err
	}
	t, err := l.generate(ctx, a, load{
		request: func(n int) request { return l.relay(n, randomDeltas) }, connections: archiveConnections,
		first: a.sent, limit: a.sent + max(1, reports/l.Reports), duration: time.Hour,
	})
	if a.sent = t.next; err == nil {
		err = a.catchUp(ctx)
	}
	after, countErr := a.events(ctx)
	if err = errors.Join(err, countErr); err == nil && a.objects != "" {
		err = a.nodes[0].await(ctx, func(ctx context.Context) error {
			sealed, err := a.gauge(ctx, a.nodes[0], "cadastre_archived_seq")
			if err == nil && after-sealed >= 1<<16 {
				err = fmt.Errorf("%d of %d events are sealed", sealed, after)
			}
			return err
		})
	}
	return t.sample(after-before, time.Since(began)-t.elapsed), err
}

// probeCold times reads of events up to the given one, after a restart has emptied the node's caches.
func (a *archiving) probeCold(ctx context.Context, upTo int) error {
	if _, err := a.restart(ctx); err != nil {
		return err
	}
	for _, read := range []struct {
		name string
		path func(at int) string
	}{
		{"inclusion proof", func(at int) string { return fmt.Sprintf("/v1/proofs/inclusion?seq=%d", at) }},
		{"consistency proof", func(at int) string { return fmt.Sprintf("/v1/proofs/consistency?from=%d&to=%d", at, at+upTo/2) }},
		{"past stats", func(at int) string { return fmt.Sprintf("/v1/stats?at=%d", at) }},
		{"a page of 100 events", func(at int) string { return fmt.Sprintf("/v1/events?after=%d&limit=100", at) }},
		{"10 events of a player", func(at int) string {
			return fmt.Sprintf("/v1/events?after=%d&limit=10&player=p%d", at, rand.IntN(a.lab.Players))
		}},
		{"a player who has no event", func(at int) string { return fmt.Sprintf("/v1/events?player=nobody%d", at) }},
	} {
		if err := a.lab.timeSlowest(ctx, a.cluster, "cold reads: "+read.name, 250, func() string { return read.path(1 + rand.IntN(upTo)) }); err != nil {
			return err
		}
	}
	return nil
}
