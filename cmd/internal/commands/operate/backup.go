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
	"example.com/cadastre/projections"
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
	needed, err := secretNeeded(c.Data)
	if err != nil {
		return err
	}
	fmt.Printf("Start it with %s:\n\n  cadastre serve --data %s --secret-file FILE\n", needed, quote(c.Data))
	fmt.Fprintln(os.Stderr, "Warning: all that came after the backup is undone, including revocations, bans and erasures. Repeat those before players return.")
	return nil
}

// secretNeeded says which secret a restored world needs.
func secretNeeded(dir string) (needed string, err error) {
	needed = "the secret that was in use at the backup, or tokens, logins, Candy Box players and the checkpoint key change"
	err = raftnode.WithStore(raftnode.Config{Dir: dir}, func(store *projections.Store) error {
		return store.Read(func(v *projections.View) error {
			if rotation, seq := v.Rotation(); seq != 0 {
				needed = fmt.Sprintf("the secret that event %d put in use, whose key for checkpoints is %s", seq, rotation.NewKey)
			}
			return nil
		})
	})
	return needed, err
}
