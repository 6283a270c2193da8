package drafts

import (
	"fmt"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

func TestRunsOnAssumedContent(t *testing.T) {
	r, iron := newRealm(t, newPool(t)), world.RecordID{Collection: "offers", Key: "iron/1"}
	r.must(world.System, &world.PutRecord{RecordID: iron, Data: `{"price":1}`})
	assumed := Contents{
		rules.ReadOfRecord(iron): {Data: `{"price":2}`},
		ofCity(spot(oak)):        {Owner: ada, Name: "Uncommitted"},
		ofCity(spot(elm)):        {Owner: cy, Name: "Of another owner"},
	}
	for line, want := range map[string]string{
		`return ctx.record("offers", "iron/1")["data"]["price"]`:   `2`,
		`return ctx.record("offers", "iron/1")["version"]`:         "needs committed",
		`return ctx.city(OAK)["name"]`:                             `"Uncommitted"`,
		`return dict(ctx.city(OAK)).pop("name")`:                   `"Uncommitted"`,
		`return ctx.city(OAK)`:                                     "needs committed",
		`ctx.edit(OAK, "New"); return ctx.city(OAK)["version"]`:    "needs committed",
		`ctx.reject("no", "%s" % ctx.city(OAK)["version"])`:        "needs committed",
		`return [ctx.city(ELM)["name"], ctx.city(ELM)["version"]]`: `["Elm",3]`,
		`return "reads nothing"`:                                   `"reads nothing"`,
	} {
		source := fmt.Sprintf("OAK, ELM = %q, %q\ndef run(ctx, args):\n  %s\n", oak, elm, line)
		run := Run{Batch: projections.Batch{Script: world.Script{Name: "test", Source: source}, Hash: source}, Args: "{}", Now: now, Format: r.format, Assumed: assumed}
		var draft *Draft
		if err := r.pool.Lend(t.Context(), "test", func(worker *scripts.Worker) error {
			draft = Make(worker, r.state, run)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		got, hashes := string(draft.Result), 0
		if draft.NeedsCommitted {
			got = "needs committed"
		}
		for _, read := range draft.Reads {
			if read.ContentHash != "" {
				hashes++
			}
		}
		if got != want || hashes != 2 {
			t.Errorf("%s: got %s with %d hashes, want %s with those of the record and of oak", line, got, hashes, want)
		}
	}
}

func TestCitiesNamed(t *testing.T) {
	args := world.JSON(`{"a":"Map_0,0","b":"Map_Map_1,0_0,0_0,0","c":["Map_2,2_4,3_18,19,Map_0,0_0,0_1,0"],"d":"Map_"}`)
	if got, want := fmt.Sprint(CitiesNamed(args)), "[Map_1,0_0,0_0,0 Map_2,2_4,3_18,19 Map_0,0_0,0_1,0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
