package cities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/eventlog/world"
)

type importCommand struct {
	File      string   `arg:"" help:"The file, or - for standard input."`
	Columns   []string `placeholder:"NAME" help:"Names of the columns, in order, for a file with no header or in place of its own."`
	Ignore    []string `placeholder:"NAME" help:"Columns to leave out."`
	Text      []string `placeholder:"NAME" help:"Columns to keep as text, even where they look like numbers."`
	Skip      uint16   `placeholder:"N" help:"Lines to pass over at the top of the file."`
	Decimal   string   `enum:"auto,point,comma" default:"auto" help:"The decimal mark: point, comma, or auto to go by each column and stop where that is ambiguous."`
	URLDecode bool     `name:"url-decode" help:"Text is form-encoded, as in Old+Town%21."`
	NoOwner   string   `placeholder:"VALUE" help:"An owner that stands for none, such as 0."`
	Offset    offset   `placeholder:"X,Y" help:"Add this to every position, for a map with negative ones."`
	SkipTaken bool     `help:"Pass over rows whose spot holds a different city, instead of stopping."`
	DryRun    bool     `help:"Check the file against the world, and write nothing."`
	MaxFaults uint     `default:"100" help:"How many faults to list; 0 lists them all."`
	JSON      bool     `name:"json" help:"Print the outcome as JSON."`
	connect.Flags
}

func (*importCommand) Help() string {
	return `Each row needs x and y, or key. The columns owner and name are optional; data, private and acl hold JSON; any other column goes into data.

The whole file is checked before anything is written. After an interruption, run the same command again: cities that are already there are passed over.

Examples:

  cadastre import cities.csv
  cadastre import village.txt --columns id,name,x,y,owner,points --url-decode --no-owner 0
  cadastre import map.tsv --offset 200,200 --dry-run`
}

// An outcome counts the rows of a file by what became of them.
type outcome struct {
	Placed       int  `json:"placed"` // in a dry run, would be placed
	AlreadyThere int  `json:"already_there"`
	Taken        int  `json:"taken"`
	DryRun       bool `json:"dry_run"`
}

func (c *importCommand) Run(ctx context.Context) error {
	source, size, err := openRereadable(c.File)
	if err != nil {
		return err
	}
	defer source.Close()
	cluster, err := c.Client()
	if err != nil {
		return err
	}
	settings, err := cluster.Settings(ctx)
	if err != nil {
		return err
	}
	job := &importer{
		cluster:   cluster,
		grid:      world.Grid{Regions: settings.Grid.Regions, Countries: settings.Grid.Countries, Cities: settings.Grid.Cities},
		skipTaken: c.SkipTaken,
		faults:    faults{limit: int(c.MaxFaults)},
	}

	bar := progress.Bytes("reading", size)
	defer func() { bar.Close() }()
	options := c.options(job.grid)
	options.Progress = func(offset int64) { bar.Set(offset) }
	if job.file, err = cityfile.Open(cancellable{ctx, source}, options); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	bar.Close()
	bar = progress.Bytes("checking", size)
	err = job.checkFile(ctx)
	bar.Close()
	if err == nil {
		err = job.checkWorld(ctx)
	}
	job.faults.print(os.Stderr)
	if err != nil {
		return fmt.Errorf("%s: nothing was written: %w", c.File, err)
	}
	for _, note := range job.file.Notes() {
		fmt.Fprintln(os.Stderr, "note:", note)
	}
	if len(job.claims) == 0 && job.faults.total == 0 {
		fmt.Fprintf(os.Stderr, "note: %s holds no rows\n", c.File)
	}
	if job.faults.total > 0 {
		return fmt.Errorf("%s has %s; nothing was written", c.File, count(job.faults.total, "fault", "faults"))
	}

	if c.DryRun {
		job.Placed, job.DryRun = job.claims.open(), true
		return c.print(job.outcome)
	}
	bar = progress.Count("", 0) // Placing counts cities, with a bar of its own.
	err = job.place(ctx)
	job.faults.print(os.Stderr)
	if err != nil {
		return fmt.Errorf("stopped after placing %s; run the same command again to finish: %w", count(job.Placed, "city", "cities"), err)
	}
	if job.faults.total > 0 {
		return fmt.Errorf("placed %s, but the world changed meanwhile and refused %s", count(job.Placed, "city", "cities"), count(job.faults.total, "row", "rows"))
	}
	return c.print(job.outcome)
}

func (c *importCommand) options(grid world.Grid) cityfile.Options {
	return cityfile.Options{
		Grid:      grid,
		Offset:    world.Position(c.Offset),
		Columns:   c.Columns,
		Ignore:    c.Ignore,
		Text:      c.Text,
		Skip:      int(c.Skip),
		Decimal:   map[string]rune{"point": '.', "comma": ','}[c.Decimal],
		URLDecode: c.URLDecode,
		NoOwner:   c.NoOwner,
	}
}

func (c *importCommand) print(o outcome) error {
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(o)
	}
	summary := "Placed " + count(o.Placed, "city", "cities")
	if o.DryRun {
		summary = "No faults. Would place " + count(o.Placed, "city", "cities")
	}
	if o.AlreadyThere > 0 {
		summary += "; " + count(o.AlreadyThere, "was", "were") + " already there"
	}
	if o.Taken > 0 {
		summary += "; passed over " + count(o.Taken, "row whose spot is", "rows whose spots are") + " taken"
	}
	_, err := fmt.Println(summary + ".")
	return err
}

type offset world.Position

func (o *offset) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), ",")
	x, errX := strconv.ParseInt(strings.TrimSpace(first), 10, 32)
	y, errY := strconv.ParseInt(strings.TrimSpace(second), 10, 32)
	if errX != nil || errY != nil {
		return fmt.Errorf("%q is not two whole numbers, such as 200,200", text)
	}
	*o = offset{int(x), int(y)}
	return nil
}

type rereadable interface {
	io.ReaderAt
	io.Closer
}

// openRereadable opens a file for several passes. What comes through a pipe is
// first copied to a temporary file.
func openRereadable(path string) (_ rereadable, size int64, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, 0, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
		defer file.Close()
	}
	spool, err := os.CreateTemp("", "cadastre-import-")
	if err != nil {
		return nil, 0, err
	}
	if size, err = io.Copy(spool, struct{ io.Reader }{file}); err != nil {
		return nil, 0, errors.Join(err, temporary{spool}.Close())
	}
	return temporary{spool}, size, nil
}

type temporary struct{ *os.File }

func (t temporary) Close() error { return errors.Join(t.File.Close(), os.Remove(t.Name())) }

// cancellable ends every pass over a file when its context ends.
type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(buffer, offset)
}
