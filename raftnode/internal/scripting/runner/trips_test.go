package runner

import (
	"fmt"
	"sync"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// onOneTrip makes calls while all of a batch's workers are taken, and returns their outcomes.
func (w *testWorld) onOneTrip(batch string, args []string) []string {
	var running sync.WaitGroup
	free, outcomes := make(chan struct{}), make([]string, len(args))
	var lent sync.WaitGroup
	quota := w.runner.workers.Quota()
	lent.Add(quota)
	for range quota {
		running.Go(func() {
			_ = w.runner.workers.Lend(w.Context(), batch, func(*scripts.Worker) error {
				lent.Done()
				<-free
				return nil
			})
		})
	}
	lent.Wait()
	for i := range args {
		running.Go(func() {
			result, err := w.runner.Call(w.Context(), world.Request{Actor: admin, Command: &world.Call{Name: batch, Args: world.JSON(args[i])}})
			if err != nil {
				result.Rejection = world.AsRejection(err)
			}
			outcomes[i] = outcome(result)
		})
		w.until("the call has joined the trip", func() bool {
			w.runner.trips.mu.Lock()
			defer w.runner.trips.mu.Unlock()
			open := w.runner.trips.open[batch]
			return open != nil && len(open.calls) == i+1
		})
	}
	close(free)
	running.Wait()
	return outcomes
}

func TestCallsThatShareATripEndAsTheyWouldAlone(t *testing.T) {
	w := newWorld(t, rules.Newest)
	w.must(admin, &world.Place{Within: world.Spot{}.Key(), Name: "Vault"})
	w.script("mixed",
		`if args == "asks": return ctx.city("`+vault+`")["name"]`,
		`if args == "rejects": ctx.reject("no")`,
		`if args == "is refused": ctx.remove("Map_0,0_0,0_1,1"); return ctx.map("Map")`,
		`if args == "breaks": fail()`,
		`if args == "kills its worker": return len("x" * 900000000)`,
		`return args`)
	for _, args := range [][]string{
		{`1`, `"asks"`, `"rejects"`, `2`, `"is refused"`, `"breaks"`, `"asks"`, `3`},
		{`1`, `"rejects"`, `"kills its worker"`, `"asks"`, `2`},
	} {
		var alone []string
		for _, one := range args {
			alone = append(alone, outcome(w.call("ada", "mixed", one)))
		}
		w.runner.habits.Add("mixed", habits{quick: true})
		expect(w, "the outcomes", fmt.Sprint(w.onOneTrip("mixed", args)), fmt.Sprint(alone))
	}
}
