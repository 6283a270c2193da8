package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/connect"
	"example.com/cadastre/cmd/internal/progress"
	"example.com/cadastre/cmd/internal/wholefile"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

type backupCommand struct {
	File  string `arg:"" help:"File to write, or - for standard output."`
	Local bool   `help:"Take what the node has, without asking the leader. This works when the quorum is lost."`
	connect.Flags
}

func (*backupCommand) Help() string {
	return `The backup holds every write that was acknowledged before the command began, and no secret. It is checked as it arrives, and replaces FILE only once it is whole and on disk.

Example:

	cadastre backup world.backup`
}

func (c *backupCommand) Run(ctx context.Context) error {
	admin, err := c.Client()
	if err != nil {
		return err
	}
	var newest world.Event
	err = wholefile.Write(c.File, func(to io.Writer) (err error) {
		newest, err = c.download(ctx, admin, to)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Backed up %s.\n", describe(newest))
	return nil
}

func (c *backupCommand) download(ctx context.Context, admin *client.Client, to io.Writer) (world.Event, error) {
	var options []client.CallOption
	if !c.Local {
		options = append(options, client.Linearizable())
	}
	stream, err := admin.Backup(ctx, options...)
	if refusal, ok := errors.AsType[*client.Error](err); ok && !c.Local && refusal.Code == client.ErrUnavailable && refusal.Status != 0 {
		err = fmt.Errorf("%w; --local takes what this node has", err)
	}
	if err != nil {
		return world.Event{}, err
	}
	defer stream.Close()
	bar := progress.Bytes("Backing up", progress.Unknown)
	defer bar.Close()
	return raftnode.CheckBackup(ctx, io.TeeReader(stream, io.MultiWriter(to, bar)))
}

func describe(newest world.Event) string {
	return fmt.Sprintf("the world up to event %d, of %s", newest.Seq, newest.Time.UTC().Format(time.RFC3339))
}

type restoreCommand struct {
	File string `arg:"" help:"A file that \"cadastre backup\" wrote."`
	Data string `required:"" placeholder:"DIR" help:"New or empty data directory to fill."`
}

func (*restoreCommand) Help() string {
	return `The whole backup is checked before anything is written. The directory takes its id and addresses from the next "serve", and other nodes can then join it.

Example:

	cadastre restore world.backup --data ./cadastre-data`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	bar := progress.Share("Checking, then restoring", 2*info.Size())
	defer bar.Close()
	newest, err := raftnode.Restore(ctx, raftnode.Config{Dir: c.Data}, struct {
		io.Reader
		io.Seeker
	}{io.TeeReader(file, bar), file})
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	bar.Close()
	fmt.Printf("Restored %s, in a new epoch.\n", describe(newest))
	fmt.Printf("Start it with the former secret, or tokens and the checkpoint key change:\n\n  cadastre serve --data %s --secret-file FILE\n", quote(c.Data))
	fmt.Fprintln(os.Stderr, "Warning: all that came after the backup is undone, bans and erasures included. Repeat those before players return.")
	return nil
}
