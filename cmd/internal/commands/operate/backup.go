package operate

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/cmd/internal/support/wholefile"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

type backupCommand struct {
	File string `arg:"" help:"File to write, or - for standard output."`
	connect.Download
}

func (*backupCommand) Help() string {
	return `The backup holds every write that was acknowledged before the command began, and no secret. It is checked as it arrives, and replaces FILE only once it is whole and on disk.

Example:

	cadastre backup world.backup`
}

func (c *backupCommand) Run(ctx context.Context) error {
	stream, err := c.Open(ctx, (*client.Client).Backup)
	if err != nil {
		return err
	}
	defer stream.Close()
	bar := progress.Bytes("Backing up", progress.Unknown)
	defer bar.Close()
	var newest world.Event
	if err := wholefile.Write(c.File, func(to io.Writer) error {
		newest, err = raftnode.CheckBackup(ctx, io.TeeReader(stream, io.MultiWriter(to, bar)))
		return err
	}); err != nil {
		return err
	}
	bar.Close()
	fmt.Fprintf(os.Stderr, "Backed up %s.\n", describe(newest))
	return nil
}

func describe(newest world.Event) string {
	return fmt.Sprintf("the world up to event %d, of %s", newest.Seq, newest.Time.UTC().Format(time.RFC3339))
}
