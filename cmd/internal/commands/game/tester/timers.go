package tester

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// maxUndelayed stops a timer that sets itself again with no delay, under which the clock would never move.
const maxUndelayed = 2000

func (t *test) advance(a arguments) (starlark.Value, error) {
	var delay starlark.Value
	mayFail := new(starlark.List)
	if err := a.unpack("seconds", &delay, "may_fail?", &mayFail); err != nil {
		return nil, err
	}
	seconds, isNumber := starlark.AsFloat(delay)
	if most := world.MaxTimerDelay.Seconds(); !isNumber || !(seconds >= 0 && seconds <= most) {
		return nil, fmt.Errorf("advance: seconds is %s; it must be a number from 0 to %.0f", delay, most)
	}
	until := t.sandbox.Now() + world.Time(math.Round(seconds*1000))
	for undelayed := 0; ; {
		timer, trial, err := t.sandbox.FireTimer(t.ctx, until)
		if timer.ID == "" {
			return starlark.None, t.interrupted(err)
		}
		what := fmt.Sprintf("the timer of %q at %s", timer.Batch, time.Duration(t.sandbox.Now()-start)*time.Millisecond)
		err = t.outcomeOf(trial, err, what)
		if failure, failed := errors.AsType[*refusal](err); failed {
			if contains(mayFail, starlark.String(timer.Batch)) != nil {
				return nil, errors.New(failure.story) // no attempt catches this, as it would leave the clock halfway
			}
			t.note(failure.story)
		} else if err != nil {
			return nil, err
		}
		if undelayed++; timer.Due > timer.SetAt {
			undelayed = 0
		} else if undelayed == maxUndelayed {
			return nil, fmt.Errorf("%d timers in a row had no delay; does %q set itself again for ever?", maxUndelayed, timer.Batch)
		}
	}
}

type timerView struct {
	ID     world.TimerID  `json:"id"`
	Batch  string         `json:"batch"`
	Player world.PlayerID `json:"player"`
	Due    int64          `json:"due"` // in seconds, as ctx.now is
	Args   world.JSON     `json:"args"`
	State  string         `json:"state"`
	Code   world.Code     `json:"code,omitzero"`
}

func (t *test) timers(a arguments) (starlark.Value, error) {
	var filter projections.TimerFilter
	var player, wanted string
	if err := a.unpack("batch??", &filter.Batch, "player??", &player, "state??", &wanted); err != nil {
		return nil, err
	}
	if player != "" {
		filter.Player = new(world.PlayerID(player))
	}
	states := []string{"pending", "failed"}
	if slices.Contains(states, wanted) {
		states = []string{wanted}
	} else if wanted != "" {
		return nil, fmt.Errorf("timers: state is %q; it may be pending or failed", wanted)
	}
	return t.read(func(v *projections.View) (any, error) {
		var views []timerView
		for _, state := range states {
			filter.Failed = state == "failed"
			for place, taken := range v.ScanTimers(filter, world.Timer{}) {
				if timer := v.KeptTimer(place.ID); taken {
					views = append(views, timerView{timer.ID, timer.Batch, timer.Player, int64(timer.Due) / 1000, timer.Args.OrEmpty(), state, timer.Code})
				}
			}
		}
		return views, nil
	})
}
