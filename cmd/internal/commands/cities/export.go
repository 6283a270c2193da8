package cities

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/progress"
)

type exportCommand struct {
	Format string `enum:"csv,jsonl" default:"csv" help:"csv, or jsonl for one city's view on each line."`
	BOM    bool   `name:"bom" help:"Start a CSV file with a byte-order mark, without which Excel misreads UTF-8."`
	connect.Flags
}

func (*exportCommand) Help() string {
	return `The cities go to standard output, with their private data and ACLs.

Examples:

  cadastre export > cities.csv
  cadastre export --format jsonl | gzip > cities.jsonl.gz`
}

func (c *exportCommand) Run(ctx context.Context) error {
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	// The client's later reads, at whichever node, are no older than this one.
	overview, err := cluster.Map(ctx, client.WorldKey)
	if err != nil {
		return err
	}
	total := int64(overview.Cities)
	if term.IsTerminal(int(os.Stdout.Fd())) {
		total = 0 // A bar would be drawn among the cities.
	}
	bar := progress.Count("exporting", total)
	defer bar.Close()

	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	line, appendCity := []byte(nil), cityfile.View.AppendJSON
	if c.Format == "csv" {
		if c.BOM {
			line = []byte("\uFEFF")
		}
		line, appendCity = append(line, cityfile.CSVHeader...), cityfile.View.AppendCSV
	}
	_, _ = out.Write(line) // A bufio.Writer keeps its error for the next call.
	for city, err := range cluster.Cities(ctx) {
		var view cityfile.View
		if err == nil {
			view, err = viewOf(city)
		}
		if err == nil {
			line, err = appendCity(view, line[:0])
		}
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		bar.Add(1)
	}
	return out.Flush()
}
