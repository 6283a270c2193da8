// Compare measures Cadastre beside bare Echo, which is the limit, and beside
// Valkey, PostgreSQL and etcd doing the same placement, and holds the ratios
// against the project's targets. It runs on Linux.
//
// It is a module of its own, so that the peers' drivers stay out of the product.
//
//	go -C cmd/compare run . --help
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

const description = `Measures Cadastre beside bare Echo, Valkey, PostgreSQL and etcd, all on loopback under one load generator.

Rows:

%s
Examples:

  go -C cmd/compare run . --svg /tmp/chart.svg
  go -C cmd/compare run . --rows place --against bare --profile /tmp/profiles
  go -C cmd/compare run . --rows footprint,scale --world /tmp/world --save /tmp/figures.json
  go -C cmd/compare run . --show /tmp/figures.json --svg /tmp/chart.svg`

type options struct {
	Rows     []string      `enum:"${rows}" default:"${rows}" placeholder:"ROW" help:"Rows to run or show; by default all."`
	Against  []string      `enum:"bare,valkey,postgres,etcd" default:"bare,valkey,postgres,etcd" placeholder:"PEER" help:"Any of bare, valkey, postgres and etcd; by default all."`
	Rounds   int           `default:"3" help:"Interleaved rounds, of which the median counts."`
	Duration time.Duration `default:"3s" help:"Length of each turn."`
	Warmup   time.Duration `default:"1s" help:"Load before each turn that is not counted."`
	Soak     time.Duration `default:"10m" help:"Length of the row soak."`

	Connections int `group:"Sizes" default:"256" help:"Connections that the generator keeps busy."`
	Builders    int `group:"Sizes" default:"10000" help:"Players who place cities and read maps, each with a token of their own."`
	Players     int `group:"Sizes" default:"100000" help:"Players who report stats, each with a token of their own."`
	Reports     int `group:"Sizes" default:"100" help:"Reports in each request of the row commands."`
	Cities      int `group:"Sizes" default:"4000000" help:"Cities, and players, of the full world. Nearly full is 39/40 of that, nearly empty 1/100."`
	Crowd       int `group:"Sizes" default:"1000000" help:"Players in the rows stalls and ranks, and a tenth of the events in series. The owner who is erased in stalls holds a tenth as many cities."`
	Records     int `group:"Sizes" default:"5000000" help:"Records in the large collection of the row pages. The small one has a thousandth."`
	Archived    int `group:"Sizes" default:"50000000" help:"Reports in the row archive. The node keeps a fiftieth of them."`
	Streams     int `group:"Sizes" default:"10000" help:"Open streams in the rows streams and players."`
	Sockets     int `group:"Sizes" default:"15000" help:"Open sockets in the row sockets."`
	Watched     int `group:"Sizes" default:"100" help:"Countries that those streams and sockets are spread over."`

	Cadastre string   `group:"Servers" xor:"build" type:"existingfile" placeholder:"PROGRAM" help:"The cadastre program. Without it, the checkout is built."`
	Profile  string   `group:"Servers" xor:"build" type:"path" placeholder:"DIR" help:"Build Cadastre with a profiler, and save its CPU and heap profiles of each work here."`
	Baseline string   `group:"Servers" type:"existingfile" placeholder:"PROGRAM" help:"Another cadastre program, for the rows baseline and ranks."`
	ServeArg []string `group:"Servers" sep:"none" placeholder:"ARG" help:"One more argument for cadastre serve; may be repeated."`
	Dir      string   `group:"Servers" type:"existingdir" placeholder:"DIR" help:"Where the servers keep their data, on the disk to be measured. By default the temporary directory."`
	World    string   `group:"Servers" type:"path" placeholder:"DIR" help:"Keep the full world here, on the same disk, as it is when filled. Later runs start from a copy."`
	Keep     bool     `group:"Servers" help:"Keep the servers' logs."`

	Save string   `group:"Results" type:"path" placeholder:"FILE" help:"Put each row's result into this JSON file, beside those of other rows from earlier runs."`
	Show []string `group:"Results" type:"path" placeholder:"FILE" help:"Measure nothing, and report what these files hold. For each row the last one counts."`
	JSON bool     `group:"Results" name:"json" help:"Print JSON in place of the Markdown tables."`
	SVG  string   `group:"Results" name:"svg" type:"path" placeholder:"FILE" help:"Also draw the rates as a chart."`
}

// Validate is called by the parser.
func (o *options) Validate() error {
	switch {
	case min(o.Rounds, o.Connections, o.Builders, o.Players, o.Reports, o.Watched) < 1:
		return errors.New("--rounds, --connections, --builders, --players, --reports and --watched must be 1 or more")
	case o.Duration <= 0 || o.Soak < time.Second || o.Warmup < 0:
		return errors.New("--duration must be above 0, --soak 1s or more, and --warmup not below 0")
	case o.Cities < 100 || o.Cities > spots:
		return fmt.Errorf("--cities must be 100 to %d", spots)
	case o.Crowd < 10 || o.Crowd > spots:
		return fmt.Errorf("--crowd must be 10 to %d", spots)
	case o.Records < 2*pageLength:
		return fmt.Errorf("--records must be %d or more", 2*pageLength)
	case o.Archived < 1_000_000:
		return errors.New("--archived must be 1000000 or more")
	case o.Reports > 1000:
		return errors.New("--reports must be at most 1000, which is all that /v1/commands takes")
	case o.Watched > min(o.Streams, o.Sockets, countries):
		return fmt.Errorf("--watched must be at most --streams and --sockets, and at most %d", countries)
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if plan := os.Getenv(frontVariable); plan != "" {
		err = runFront(ctx, plan)
	} else {
		var o options
		kong.Parse(&o, kong.Name("compare"), kong.Description(fmt.Sprintf(description, describeRows())), kong.Vars{"rows": strings.Join(rowNames(), ",")})
		err = run(ctx, o)
	}
	stop()
	if err != nil {
		logf("compare: %v", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	found, err := mergeReports(o.Show...)
	if len(o.Show) == 0 {
		found, err = measure(ctx, o)
	}
	found.Rows = slices.DeleteFunc(found.Rows, func(row *result) bool { return !slices.Contains(o.Rows, row.Name) })
	if len(found.Rows) == 0 {
		return err
	}
	if o.JSON {
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(found))
	} else {
		err = errors.Join(err, found.print(os.Stdout))
	}
	if o.SVG != "" {
		err = errors.Join(err, found.draw(o.SVG))
	}
	return err
}

// measure goes on past a row that fails, and saves each that does not: a whole run is long.
func measure(ctx context.Context, o options) (found report, err error) {
	l, err := newLab(ctx, o)
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, l.close(err != nil && ctx.Err() == nil)) }()
	for _, row := range rows {
		if !slices.Contains(o.Rows, row.name) || ctx.Err() != nil {
			continue
		}
		l.row, l.turn = &result{Name: row.name, setting: l.setting}, ""
		begun := time.Now()
		if failure := row.run(l, ctx); failure != nil {
			logf("%s: failed: %v", row.name, failure)
			err = errors.Join(err, fmt.Errorf("row %s: %w", row.name, failure))
			continue
		}
		logf("%s: took %s", row.name, time.Since(begun).Round(time.Second))
		found.put(l.row)
		if o.Save != "" {
			err = errors.Join(err, saveResult(o.Save, l.row))
		}
	}
	return found, err
}
