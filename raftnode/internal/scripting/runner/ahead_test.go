package runner

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

const (
	vault   = "Map_0,0_0,0_0,0"
	atVault = `{"city":"` + vault + `"}`
	// gold begins each script of these tests.
	gold = `city = ctx.city(args["city"]); gold = city["data"]["gold"]`
)

// A heldWorld keeps each proposal back until the test lets it through.
type heldWorld struct {
	*testWorld
	holding   bool
	proposals chan heldProposal
	runs      atomic.Int64 // each reads the world once
}

type heldProposal struct {
	run     *world.RunBatch
	through chan struct{}
	applied chan world.Result
}

// newHeldWorld has a vault of 1 gold, which a first call of deposit has put there.
func newHeldWorld(t *testing.T, format rules.Format) *heldWorld {
	w := &heldWorld{testWorld: newWorld(t, format), proposals: make(chan heldProposal)}
	w.runner = New(w, slog.New(slog.DiscardHandler))
	w.background(w.runner.Tend)
	w.must(admin, &world.Place{Within: world.Spot{}.Key(), Name: "Vault", Data: `{"gold":0}`})
	w.script("deposit", gold, `ctx.edit(args["city"], data = {"gold": gold + 1})`, `return gold + 1`)
	w.call("ada", "deposit", atVault)
	w.holding = true
	return w
}

func (w *heldWorld) Read(read func(*projections.View) error) error {
	defer w.runs.Add(1)
	return w.testWorld.Read(read)
}

func (w *heldWorld) Propose(ctx context.Context, request world.Request) (world.Result, error) {
	if !w.holding {
		return w.testWorld.Propose(ctx, request)
	}
	held := heldProposal{request.Command.(*world.RunBatch), make(chan struct{}), make(chan world.Result, 1)}
	w.proposals <- held
	<-held.through
	result, err := w.testWorld.Propose(ctx, request)
	held.applied <- result
	return result, err
}

// start calls a batch, and returns where its value or the code of its refusal will come.
func (w *heldWorld) start(batch string) <-chan string {
	// On a busy machine any run may count as slow, so the habits are set here and not learnt.
	w.runner.habits.Add(batch, habits{usesNamed: true})
	answer := make(chan string, 1)
	go func() {
		result, err := w.runner.Call(w.Context(), world.Request{Actor: admin, Command: &world.Call{Name: batch, Args: atVault}})
		if err != nil {
			result.Rejection = world.AsRejection(err)
		}
		answer <- outcome(result)
	}()
	return answer
}

// finish lets all proposals through until the answer comes.
func (w *heldWorld) finish(answer <-chan string) string {
	for {
		select {
		case p := <-w.proposals:
			p.apply()
		case value := <-answer:
			return value
		}
	}
}

func (w *heldWorld) vault() (city world.City) {
	_ = w.Read(func(view *projections.View) error {
		city = view.City(world.Spot{})
		return nil
	})
	return city
}

func (p heldProposal) apply() string {
	close(p.through)
	return outcome(<-p.applied)
}

func (p heldProposal) assumes() bool {
	return slices.ContainsFunc(p.run.Reads, func(read world.Read) bool { return read.ContentHash != "" })
}

func outcome(result world.Result) string {
	if result.Rejection != nil {
		return string(result.Rejection.Code)
	}
	return string(result.Value)
}

func TestCallsRunOnProposalsThatAreNotCommitted(t *testing.T) {
	w := newHeldWorld(t, rules.Newest)
	var answers []<-chan string
	var proposals []heldProposal
	for range 5 {
		answers, proposals = append(answers, w.start("deposit")), append(proposals, <-w.proposals)
	}
	for i, p := range proposals {
		expect(w.testWorld, "answers before the commit", len(answers[i]), 0)
		w.must(admin, &world.Place{Name: "Takes the next seq"})
		expect(w.testWorld, "the proposal", p.apply(), fmt.Sprint(i+2))
		expect(w.testWorld, "its caller", <-answers[i], fmt.Sprint(i+2))
	}
	expect(w.testWorld, "things still pending", len(w.runner.pending.last), 0)
}

func TestARunFailsWithTheProposalThatItRead(t *testing.T) {
	w := newHeldWorld(t, rules.Newest)
	first, firstProposal := w.start("deposit"), <-w.proposals
	second, secondProposal := w.start("deposit"), <-w.proposals
	// This edit takes the very seq that the first proposal would have given the vault.
	w.must(admin, &world.Edit{Data: `{"gold":100}`})
	expect(w.testWorld, "the first", firstProposal.apply(), "stale")
	expect(w.testWorld, "the second", secondProposal.apply(), "stale")
	answers := []string{w.finish(first), w.finish(second)}
	slices.Sort(answers)
	expect(w.testWorld, "the answers", fmt.Sprint(answers), "[101 102]")
}

func TestARunThatOvertakesItsBasisRunsAgain(t *testing.T) {
	w := newHeldWorld(t, rules.Newest)
	first, firstProposal := w.start("deposit"), <-w.proposals
	second, secondProposal := w.start("deposit"), <-w.proposals
	expect(w.testWorld, "the second", secondProposal.apply(), "stale")
	expect(w.testWorld, "the first", firstProposal.apply(), "2")
	expect(w.testWorld, "the answers", w.finish(first)+w.finish(second), "23")
}

func TestNoAnswerRestsOnWhatNeverCommits(t *testing.T) {
	for line, want := range map[string]string{
		`return gold`:                 "1",
		`ctx.reject("has_%d" % gold)`: "has_1",
	} {
		w := newHeldWorld(t, rules.Newest)
		w.script("look", gold, line)
		deposit, depositProposal := w.start("deposit"), <-w.proposals
		look, lookProposal := w.start("look"), <-w.proposals
		expect(w.testWorld, "it ran on the deposit", lookProposal.assumes(), true)
		w.must(admin, &world.RemoveBatch{Name: "deposit"})
		depositProposal.apply()
		lookProposal.apply()
		expect(w.testWorld, line, w.finish(look), want)
		expect(w.testWorld, "the deposit", w.finish(deposit), "not_found")
	}
}

func TestAScriptSeesOnlyCommittedVersions(t *testing.T) {
	w := newHeldWorld(t, rules.Newest)
	// Each line returns N, the version that the vault will have, only if it sees that version.
	for _, line := range []string{
		`return city["version"]`,
		`return ctx.map(args["city"])["version"] + 0`,
		`return N if N == city["version"] else 0`,
		`return N if N in city.values() else 0`,
		`return N if str(N) in str(city) else 0`,
		`return N if type(city["version"]) == "int" else 0`,
		`return {N: N}.get(city["version"])`,
		`return json.decode(json.encode(city))["version"]`,
	} {
		w.script("look", gold, fmt.Sprint("N = ", w.store.Seq()+3), line)
		deposit, depositProposal := w.start("deposit"), <-w.proposals
		before := w.runs.Load()
		look := w.start("look")
		w.until("the script has run on the deposit", func() bool { return w.runs.Load() > before })
		w.must(admin, &world.Place{Name: "Takes the next seq"})
		depositProposal.apply()
		<-deposit
		expect(w.testWorld, line, w.finish(look), fmt.Sprint(w.vault().Version))
	}
}

func TestTheFirstFormatWaitsForEachCommit(t *testing.T) {
	w := newHeldWorld(t, rules.First)
	answers := []<-chan string{w.start("deposit"), w.start("deposit"), w.start("deposit")}
	for applied := 0; applied < len(answers); {
		p := <-w.proposals
		needed, _ := rules.Needs(p.run)
		expect(w.testWorld, "the format of a proposal", needed, rules.First)
		if p.apply() != "stale" {
			applied++
		}
	}
	for _, answer := range answers {
		<-answer
	}
	expect(w.testWorld, "the vault", w.vault().Data, `{"gold":4}`)
}
