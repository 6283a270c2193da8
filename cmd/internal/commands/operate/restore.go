package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

type restoreCommand struct {
	File       string  `arg:"" optional:"" help:"A file that \"cadastre backup\" wrote."`
	From       string  `env:"-" placeholder:"URL" help:"An archive, in place of a file. It needs the cluster's secret. Add the parameter epoch for another history than the last."`
	SecretFile string  `placeholder:"FILE" help:"With --from: file that holds the secret. Without it: CADASTRE_SECRET, then DIR/secret."`
	Data       string  `required:"" placeholder:"DIR" help:"New or empty data directory to fill."`
	Until      *string `env:"-" placeholder:"SEQ|TIME" help:"Stop after this event, or at this RFC 3339 time. If the event lies inside a request, such as a batch, stop before that request."`
	Paused     bool    `help:"Leave the world paused, so that no timer fires and no player writes until an admin ends the pause."`
}

func (*restoreCommand) Help() string {
	return `The whole backup is checked before anything is written. The directory takes its id and addresses from the next "serve", and other nodes can then join it.

The erasures, revocations and rotations of the secret that the backup holds past --until are done again in the restored world.

Examples:

	cadastre restore world.backup --data ./cadastre-data
	cadastre restore world.backup --data ./cadastre-data --until 2030-05-17T09:30:00Z --paused
	cadastre restore --from s3://backups/world --data ./cadastre-data --secret-file ./secret`
}

// Validate is called by the parser.
func (c *restoreCommand) Validate() error {
	if (c.File == "") == (c.From == "") {
		return errors.New("give either a backup's file or --from with an archive")
	}
	return nil
}

func (c *restoreCommand) Run(ctx context.Context) error {
	options := raftnode.RestoreOptions{Paused: c.Paused}
	if c.Until != nil {
		until, err := parseUntil(*c.Until)
		if err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		options.Until = &until
	}
	restore, withArchive := c.restore, ""
	if c.From != "" {
		restore, withArchive = c.restoreFromArchive, " --archive "+quote(withoutEpoch(c.From))
	}
	restored, err := restore(ctx, options)
	if err != nil {
		return err
	}
	fmt.Printf("Restored %s, in a new epoch.\n", describe(restored.Last))
	if options.Until != nil {
		reportCut(*options.Until, &restored)
	}
	reportRedone(&restored)
	needed, err := secretNeeded(c.Data)
	if err != nil {
		return err
	}
	fmt.Printf("Start it with %s:\n\n  cadastre serve --data %s --secret-file FILE%s\n", needed, quote(c.Data), withArchive)
	if c.From != "" {
		fmt.Println("\nIt reads its older history from that archive, and takes the archive over: a cluster that still runs there stops archiving.")
	}
	if restored.Paused {
		fmt.Println("\nThe world is paused: players cannot write, and timers wait. To go on, send {\"paused\":false} to PATCH /v1/config as an admin.")
	}
	warnOfUndone(&restored)
	return nil
}

// parseUntil also takes a space between the date and the time, as "date --rfc-3339" writes it.
func parseUntil(text string) (projections.Moment, error) {
	text = strings.TrimSpace(text)
	if until, err := projections.ParseMoment(strings.Replace(text, " ", "T", 1)); err == nil {
		return until, nil
	}
	return projections.ParseMoment(text) // so that the error quotes what was typed
}

func (c *restoreCommand) restore(ctx context.Context, options raftnode.RestoreOptions) (restored raftnode.Restored, err error) {
	file, err := os.Open(c.File)
	if err != nil {
		return restored, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return restored, err
	}
	bar := progress.Share("Checking, then restoring", 2*info.Size())
	defer bar.Close()
	restored, err = raftnode.RestoreWith(ctx, raftnode.Config{Dir: c.Data}, struct {
		io.Reader
		io.Seeker
	}{io.TeeReader(file, bar), file}, options)
	if err != nil {
		return restored, fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	return restored, nil
}

func (c *restoreCommand) restoreFromArchive(ctx context.Context, options raftnode.RestoreOptions) (restored raftnode.Restored, err error) {
	secret, err := connect.Secret{SecretFile: c.SecretFile, Data: c.Data}.Parse()
	if err != nil {
		return restored, err
	}
	restored, err = raftnode.RestoreFromArchive(ctx, raftnode.Config{Dir: c.Data, Secret: secret, Archive: c.From}, options)
	if err != nil {
		return restored, fmt.Errorf("cannot restore from the archive: %w", err)
	}
	return restored, nil
}

// withoutEpoch takes an address that a restore has accepted.
func withoutEpoch(address string) string {
	parsed, _ := url.Parse(strings.TrimSpace(address))
	query := parsed.Query()
	if !query.Has("epoch") {
		return address
	}
	query.Del("epoch")
	parsed.RawQuery = query.Encode()
	return parsed.String()
}

// reportCut says why the restore stopped where it did.
func reportCut(until projections.Moment, r *raftnode.Restored) {
	switch {
	case r.Unsure:
		fmt.Printf("It stops early, because entry format 1 does not mark where a request ends: of the events up to %d, the last that is sure to end one is %d.\n", until.Seq, r.Last.Seq)
	case until.Seq > r.Last.Seq:
		fmt.Printf("It stops early, because event %d lies inside a request of several events, which is left out whole.\n", until.Seq)
	}
	if r.End > r.Last.Seq {
		fmt.Printf("The backup goes on to event %d.\n", r.End)
	}
}

// reportRedone says what the restore took over from past its last event.
func reportRedone(r *raftnode.Restored) {
	if len(r.Erased) > 0 {
		fmt.Printf("Erased again, without a call of on_erase: %s.\n", listed(r.Erased))
	}
	if len(r.Revoked) > 0 {
		fmt.Printf("Revoked again, as of now, so that they need new tokens: %s.\n", listed(r.Revoked))
	}
	if r.TokensNotBefore {
		fmt.Println("The setting tokens_not_before keeps its later value.")
	}
	if r.Rotations > 0 {
		fmt.Println("The secret was rotated later, and stays rotated.")
	}
}

func warnOfUndone(r *raftnode.Restored) {
	if len(r.Unbanned) > 0 {
		fmt.Fprintf(os.Stderr, "Warning: the later bans of these players are undone: %s.\n", listed(r.Unbanned))
	}
	if len(r.Relinked) > 0 {
		fmt.Fprintf(os.Stderr, "Warning: logins that were later taken from these players may work again: %s.\n", listed(r.Relinked))
	}
	fmt.Fprintln(os.Stderr, "Warning: all that came after the backup is undone, including revocations, bans and erasures. Repeat those before players return.")
}

// listed names them all, as the operator may have to act on each.
func listed[T any](names []T) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", fmt.Sprint(name))
	}
	return strings.Join(quoted, ", ")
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
