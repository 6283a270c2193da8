package raftnode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/cut"
	"example.com/cadastre/raftnode/internal/storage"
)

// finishRestore starts the new epoch of a world that has been stored up to a cut, from
// whatever source. The directory counts as unfinished until all that must follow the cut is in it.
func finishRestore(ctx context.Context, s *storage.Storage, at cut.Cut, pause bool) (Restored, error) {
	settings, _, err := settingsAndBacklog(s)
	if err != nil {
		return Restored{}, err
	}
	notBefore, err := laterTokensNotBefore(settings, at.Later.Settings)
	if err != nil {
		return Restored{}, err
	}
	restored := summarize(at)
	restored.Paused, restored.TokensNotBefore = pause || settings.Paused, notBefore != ""

	commands := []world.Command{newEpoch()}
	if pause {
		commands = append(commands, &world.Configure{Patch: `{"paused":true}`})
	}
	if notBefore != "" {
		commands = append(commands, &world.Configure{Patch: notBefore})
	}
	// A rotation names no event and no epoch, so it holds here too, and takes no secret to repeat.
	for _, rotation := range at.Later.Rotations {
		commands = append(commands, &world.RotateKey{Rotation: rotation})
	}
	for _, holder := range restored.Revoked {
		commands = append(commands, &world.RevokeTokens{Holder: holder, Device: at.Later.Revocations[holder]})
	}
	for _, player := range restored.Erased {
		commands = append(commands, &world.Erase{Person: world.Person{Player: player}, Everything: at.Later.Erasures[player]})
	}
	for _, command := range commands {
		if err := cmp.Or(ctx.Err(), applyUnsynced(s, command)); err != nil {
			return Restored{}, fmt.Errorf("starting the new epoch after event %d: %w", at.Last.Seq, err)
		}
	}
	if len(restored.Erased) > 0 {
		if err := finishErasures(ctx, s); err != nil {
			return Restored{}, err
		}
	}
	return restored, markFinished(s)
}

func summarize(at cut.Cut) Restored {
	relinked := map[world.PlayerID]bool{}
	for login := range at.Later.Unlinked {
		if everything := at.Later.Erasures[login.Player]; !everything {
			relinked[login.Player] = true
		}
	}
	return Restored{
		Last: at.Last, End: at.End, Unsure: at.Unsure,
		Erased:    slices.Sorted(maps.Keys(at.Later.Erasures)),
		Revoked:   slices.SortedFunc(maps.Keys(at.Later.Revocations), func(a, b world.Actor) int { return cmp.Compare(a.String(), b.String()) }),
		Rotations: len(at.Later.Rotations),
		Unbanned:  slices.Sorted(maps.Keys(at.Later.Bans)),
		Relinked:  slices.Sorted(maps.Keys(relinked)),
	}
}

// laterTokensNotBefore returns the patch that keeps ended the tokens which later settings ended, if they ended any.
func laterTokensNotBefore(atCut *world.Settings, later world.JSON) (patch world.JSON, err error) {
	if later == "" {
		return "", nil
	}
	last, err := world.ParseSettings(later)
	if err != nil {
		return "", err
	}
	was, is := atCut.TokensNotBefore, last.TokensNotBefore
	if is == nil || was != nil && !is.After(was.Time) {
		return "", nil
	}
	return world.JSON(fmt.Sprintf(`{"tokens_not_before":%q}`, is.UTC().Format(time.RFC3339Nano))), nil
}

// finishErasures takes the steps that a leader would. They cannot wait for one: the events
// before the cut already lack their text, and a history verifies only once each erasure has ended.
func finishErasures(ctx context.Context, s *storage.Storage) error {
	for {
		_, backlog, err := settingsAndBacklog(s)
		if err != nil || backlog.Erasures == 0 {
			return err
		}
		if err := cmp.Or(ctx.Err(), applyUnsynced(s, &world.Step{})); err != nil {
			return err
		}
	}
}

func settingsAndBacklog(s *storage.Storage) (settings *world.Settings, backlog projections.Backlog, err error) {
	store := s.Machine.Hold()
	defer store.Release()
	err = store.Read(func(view *projections.View) error {
		settings, backlog = view.Settings(), view.Backlog()
		return nil
	})
	return settings, backlog, err
}
