package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

type replayCommand struct {
	File  string `arg:"" help:"A file that \"cadastre audit export\" wrote, or - for standard input."`
	Until string `placeholder:"SEQ" help:"Stop after this event, or at this RFC 3339 time."`
	Show  string `placeholder:"KEY" help:"Print this map or city in place of the digest; or \"stats\"; or \"records/COLLECTION/KEY\"."`
}

func (*replayCommand) Help() string {
	return `The digest is what GET /v1/digest gives at the same event. The views are folded in a temporary directory (TMPDIR).

Examples:

	cadastre audit replay history.jsonl
	cadastre audit replay history.jsonl --until 1200 --show Map_2,2_4,3_8,9
	cadastre audit replay history.jsonl --until 1200 --show records/offers/wood/17`
}

func (c *replayCommand) Run(ctx context.Context) error {
	return withText(c.File, func(from *bufio.Reader) error {
		shown, err := c.replay(ctx, from)
		if err == nil {
			_, err = fmt.Printf("%s\n", shown)
		}
		return err
	})
}

func (c *replayCommand) replay(ctx context.Context, from *bufio.Reader) (shown []byte, err error) {
	show, err := c.view()
	if err != nil {
		return nil, fmt.Errorf("--show: %w", err)
	}
	dir, err := os.MkdirTemp("", "cadastre-replay-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	replay, err := projections.NewReplay(dir, projections.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()
	if err := c.fold(ctx, from, replay); err != nil {
		return nil, err
	}
	state := replay.State()
	if state.Seq() == 0 {
		return nil, errors.New("the world did not exist yet at that time")
	}
	shown, err = show(state)
	return shown, cmp.Or(state.Err(), err)
}

func (c *replayCommand) fold(ctx context.Context, from *bufio.Reader, into *projections.Replay) error {
	_, checkpoint, err := readHeading(from, "")
	if err != nil {
		return err
	}
	until := projections.Moment{Seq: world.Seq(checkpoint.Size)}
	if c.Until != "" {
		if until, err = projections.ParseMoment(c.Until); err != nil {
			return fmt.Errorf("--until: %w", err)
		}
	}
	if uint64(until.Seq) > checkpoint.Size {
		return fmt.Errorf("--until is %d, and the history ends at event %d", until.Seq, checkpoint.Size)
	}
	x := examination{checkpoint: checkpoint}
	var unfolded error
	err = x.run(ctx, from, func(e *world.Event) bool {
		if !until.Includes(e) {
			return false
		}
		unfolded = into.Fold(e)
		return unfolded == nil
	})
	if unfolded != nil {
		return fmt.Errorf("folding event %d: %w", x.tree.Size()+1, unfolded)
	}
	if first := x.firstUncovered(); err == nil && first != 0 && c.Show == "" {
		fmt.Fprintf(os.Stderr, "Warning: text of event %d was erased later, so the digest may differ from the one served at the time.\n", first)
	}
	return err
}

// view returns what renders the output.
func (c *replayCommand) view() (func(*projections.State) ([]byte, error), error) {
	switch c.Show {
	case "":
		return func(s *projections.State) ([]byte, error) { return digestLine(s), nil }, nil
	case "stats":
		return func(s *projections.State) ([]byte, error) {
			stats, _ := s.AppendStats(nil)
			return stats, nil
		}, nil
	}
	if path, isRecord := strings.CutPrefix(c.Show, "records/"); isRecord {
		var id world.RecordID
		id.Collection, id.Key, _ = strings.Cut(path, "/")
		return func(s *projections.State) ([]byte, error) { return showRecord(s, id) }, id.Check()
	}
	key, err := world.ParseKey(c.Show)
	return func(s *projections.State) ([]byte, error) { return showMap(s, key) }, err
}

func digestLine(s *projections.State) []byte {
	return fmt.Appendf(nil, `{"seq":%d,"digest":%q}`, s.Seq(), s.Digest())
}

func showMap(s *projections.State, key world.Key) ([]byte, error) {
	grid := s.Settings().Grid
	if err := grid.Check(key); err != nil {
		return nil, err
	}
	if key.Level() < world.LevelCity {
		view, _ := s.AppendMap(nil, key)
		return view, nil
	}
	city := s.City(key.Spot())
	if !city.Exists() {
		return nil, fmt.Errorf("%s held no city at event %d", key, s.Seq())
	}
	return projections.AppendCity(nil, grid, &city, true), nil
}

func showRecord(s *projections.State, id world.RecordID) ([]byte, error) {
	record := s.GameRecord(id)
	if !record.Exists() {
		return nil, fmt.Errorf("there was no record %q in %q at event %d", id.Key, id.Collection, s.Seq())
	}
	return projections.AppendGameRecord(nil, &record, true), nil
}
