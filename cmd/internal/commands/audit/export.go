package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/cmd/internal/support/wholefile"
	"example.com/cadastre/eventlog/proof"
)

type exportCommand struct {
	File     string `arg:"" help:"File to write, or - for standard output. For Parquet, a directory."`
	Format   string `enum:"jsonl,parquet" default:"jsonl" env:"-" placeholder:"FORMAT" help:"jsonl, which can be verified (the default), or parquet, for analysts."`
	WithText bool   `env:"-" help:"Put what players typed into the Parquet files too. No erasure reaches it there."`
	connect.Download
}

func (*exportCommand) Help() string {
	return `The first line holds the checkpoint, and each other line one event, as JSON. FILE is replaced only once the export is whole. It holds players' private data.

With --format parquet, it writes a row for each event into a directory, in files by day. Run it again to add what is new. It is safe to interrupt.

Examples:

	cadastre audit export history.jsonl
	cadastre audit export --format parquet history`
}

func (c *exportCommand) Run(ctx context.Context) error {
	if c.Format == "parquet" {
		return c.exportParquet(ctx)
	}
	stream, err := c.Open(ctx, (*client.Client).Audit)
	if err != nil {
		return err
	}
	defer stream.Close()
	var events uint64
	if err := wholefile.Write(c.File, func(to io.Writer) error {
		events, err = download(to, stream)
		return err
	}); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Exported %d events.\n", events)
	return nil
}

// download only counts the events. A history that fails verification is evidence, and must be kept.
func download(to io.Writer, stream io.Reader) (uint64, error) {
	from := bufio.NewReaderSize(io.TeeReader(stream, to), chunkBytes)
	h, _, unread := parseHeading(from)
	checkpoint, err := proof.Open(h.Checkpoint, h.Key)
	if err := cmp.Or(unread, err); err != nil {
		return 0, fmt.Errorf("the node's answer: %w", err)
	}
	lines := lineCounter{bar: progress.Count("Exporting", int64(checkpoint.Size))}
	defer lines.bar.Close()
	if _, err = from.WriteTo(&lines); err == nil && lines.count < checkpoint.Size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, fmt.Errorf("the export broke off after %d of %d events: %w", lines.count, checkpoint.Size, err)
	}
	return lines.count, nil
}

type lineCounter struct {
	count uint64
	bar   *progress.Bar
}

func (c *lineCounter) Write(text []byte) (int, error) {
	c.count += uint64(bytes.Count(text, []byte("\n")))
	c.bar.Set(int64(c.count))
	return len(text), nil
}
