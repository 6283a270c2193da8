package drafts

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

func offer(key string, owner world.PlayerID) *world.PutRecord {
	return &world.PutRecord{RecordID: world.RecordID{Collection: "offers", Key: key}, Data: `{"price":1}`, SetsOwner: true, Owner: owner}
}

func withdrawal(key string) world.Command {
	return &world.DeleteRecord{RecordID: offer(key, "").RecordID}
}

// newMarket is a realm with four offers: ada's iron/2 and wood/1, and bo's iron/4 and iron/6.
func newMarket(t *testing.T, pool *scripts.Pool) realm {
	r := newRealm(t, pool)
	for _, put := range []world.Command{offer("iron/2", ada), offer("iron/4", bo), offer("iron/6", bo), offer("wood/1", ada)} {
		r.must(world.System, put)
	}
	return r
}

func TestRecordsInCtx(t *testing.T) {
	const keys = "keys = lambda **how: ' '.join([r['key'] for r in ctx.records('offers', **how)])\n  "
	pool := newPool(t)
	for body, want := range map[string]string{
		`return ctx.record("offers", "iron/2")`:                                                                                                                                             `{"acl":{"manage":[],"read":[],"write":[]},"collection":"offers","data":{"price":1},"key":"iron/2","owner":"ada","version":7}`,
		`return [ctx.record("offers", k) for k in ("iron", "", "\n", "x" * 257)]`:                                                                                                           `[null,null,null,null]`,
		`return ctx.records("offers")[0] == ctx.record("offers", "iron/2")`:                                                                                                                 `true`,
		`return [keys(), keys(prefix="iron/"), keys(owner="ada"), keys(limit=0)]`:                                                                                                           `["iron/2 iron/4 iron/6 wood/1","iron/2 iron/4 iron/6","iron/2 wood/1",""]`,
		`return [keys(after="iron/2", limit=2), keys(reverse=True, after="iron/6"), keys(prefix="z")]`:                                                                                      `["iron/4 iron/6","iron/4 iron/2",""]`,
		`ctx.put("offers", "iron/3", {}); ctx.delete("offers", "iron/4"); return keys(limit=3)`:                                                                                             `"iron/2 iron/3 iron/6"`,
		`ctx.put("offers", "iron/4", {}, "ada"); ctx.put("offers", "wood/1", {}, ""); return keys(owner="ada")`:                                                                             `"iron/2 iron/4"`,
		`ctx.put("offers", "new", {"a": 1}); r = ctx.record("offers", "new"); return [r["owner"], r["data"]]`:                                                                               `[null,{"a":1}]`,
		`ctx.put("offers", "iron/2", {}, acl={"read": ["*"]}); ctx.put("offers", "iron/2", {"b": 2}); r = ctx.record("offers", "iron/2"); return [r["owner"], r["acl"]["read"], r["data"]]`: `["ada",["*"],{"b":2}]`,

		`ctx.record("junk", "k")`:                    "unknown_collection",
		`ctx.records("junk", limit=0)`:               "unknown_collection",
		`ctx.delete("junk", "k")`:                    "unknown_collection",
		`ctx.delete("offers", "absent")`:             "not_found",
		`ctx.put("offers", "", {})`:                  "invalid",
		`ctx.put("offers", "k", None)`:               "invalid",
		`ctx.put("offers", "k", [1])`:                "invalid",
		`ctx.put("offers", "k", {}, "a/b")`:          "invalid",
		`ctx.put("offers", "k", {"a": "x" * 70000})`: "too_large",
		`keys(owner="")`:                             "batch_failed",
		`keys(limit=1001)`:                           "batch_failed",
		`keys(prefix="x" * 257)`:                     "batch_failed",
	} {
		r := newMarket(t, pool)
		draft := r.draft(keys + body)
		if got := r.commit(draft); got != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", body, got, draft.Failure, want)
		}
	}
}

func TestWhatMakesAReadOfRecordsStale(t *testing.T) {
	shared := offer("iron/4", bo)
	shared.ACL = &world.ACL{Read: []world.Principal{world.Everyone}}
	pool := newPool(t)
	for _, c := range []struct {
		body      string
		meanwhile world.Command
		stale     bool
	}{
		{`ctx.record("offers", "iron/2")`, withdrawal("iron/2"), true},
		{`ctx.record("offers", "iron/2")`, withdrawal("iron/4"), false},
		{`ctx.record("offers", "iron/3")`, offer("iron/3", cy), true},
		{`ctx.put("offers", "iron/2", {})`, offer("iron/2", cy), false},
		{`ctx.delete("offers", "iron/2")`, withdrawal("iron/2"), true},
		{`ctx.delete("offers", "iron/3")`, offer("iron/3", cy), true},
		{`ctx.records("offers", "iron/")`, offer("iron/9", cy), true},
		{`ctx.records("offers", "iron/")`, withdrawal("iron/2"), true},
		{`ctx.records("offers", "iron/")`, offer("wood/2", cy), false},
		{`ctx.records("offers", "gold/")`, offer("gold/1", cy), true},
		{`ctx.records("offers", limit=2)`, offer("iron/3", cy), true},
		{`ctx.records("offers", limit=2)`, offer("iron/4", cy), true},
		{`ctx.records("offers", limit=2)`, offer("iron/5", cy), false},
		{`ctx.records("offers", limit=2, reverse=True)`, offer("iron/7", cy), true},
		{`ctx.records("offers", limit=2, reverse=True)`, offer("iron/5", cy), false},
		{`ctx.records("offers", after="iron/4")`, withdrawal("iron/4"), false},
		{`ctx.records("offers", owner="ada")`, offer("iron/4", ada), true},
		{`ctx.records("offers", owner="ada")`, offer("iron/2", cy), true},
		{`ctx.records("offers", owner="ada")`, offer("iron/3", cy), false},
		{`ctx.delete("offers", "iron/2"); ctx.records("offers", limit=1)`, offer("iron/3", cy), true},
		{`ctx.put("offers", "iron/4", {}, "ada"); ctx.records("offers", owner="ada")`, shared, true},
		{`ctx.records("notes")`, &world.Configure{Patch: `{"collections":{"notes":{}}}`}, true},
	} {
		r := newMarket(t, pool)
		draft := r.draft(c.body)
		r.must(world.System, c.meanwhile)
		if got := r.commit(draft); (got == string(world.Stale)) != c.stale {
			t.Errorf("%s, and meanwhile %+v: %s", c.body, c.meanwhile, got)
		}
	}
}

func TestOnlyRivalsForRecordsTakeTurns(t *testing.T) {
	r := newMarket(t, newPool(t))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		first, second string
		wait          bool
	}{
		{`ctx.record("offers", "iron/2")`, `ctx.delete("offers", "iron/2")`, true},
		{`ctx.record("offers", "iron/2")`, `ctx.delete("offers", "iron/4")`, false},
		{`ctx.put("offers", "a", {})`, `ctx.put("offers", "a", {})`, false},
		{`ctx.records("offers")`, `ctx.records("offers")`, false},
		{`ctx.records("offers", limit=1)`, `ctx.put("offers", "a/b", {}, "cy")`, true},
		{`ctx.records("offers", "ir")`, `ctx.put("offers", "iron/1", {})`, true},
		{`ctx.records("offers", "iron/1", limit=1)`, `ctx.put("offers", "iron/1/a", {})`, true},
		{`ctx.records("offers", "iron/", limit=1); fail()`, `ctx.put("offers", "iron/1", {})`, true},
		{`ctx.records("offers", "iron/")`, `ctx.put("offers", "wood/2", {})`, false},
		{`ctx.records("offers", owner="ada")`, `ctx.put("offers", "iron/4", {}, "ada")`, true},
		{`ctx.records("offers", owner="ada")`, `ctx.delete("offers", "iron/2")`, true},
		{`ctx.records("offers", owner="ada"); ctx.put("offers", "a", {}, "ada")`, `ctx.records("offers", owner="bo"); ctx.put("offers", "b", {}, "bo")`, false},
	} {
		var table claims.Table
		_, _, _ = table.Acquire(ended, r.draft(c.first).Needs, false)
		if _, waited, _ := table.Acquire(ended, r.draft(c.second).Needs, false); waited != c.wait {
			t.Errorf("after %s, %s waits: %v", c.first, c.second, waited)
		}
	}
}

func TestReadsOfRecordsAreBounded(t *testing.T) {
	r := newRealm(t, newPool(t))
	for i := range 140 {
		large := offer(fmt.Sprint("large/", i), "")
		large.Data = world.JSON(`{"a":"` + strings.Repeat("x", 60_000) + `"}`)
		r.must(world.System, large)
		r.must(world.System, offer(fmt.Sprint("small/", i), ""))
	}
	for body, want := range map[string]string{
		`ctx.records("offers", "large/")`:                            "8 MiB of records",
		`[ctx.records("offers", "small/") and 0 for _ in range(15)]`: "may read 2000",
		`[ctx.delete("offers", "small/%d" % i) for i in range(140)]; [ctx.records("offers", "small/", after=str(i)) for i in range(15)]`: "may read 2000",
	} {
		// Which limit a script meets first depends on how busy the machine is.
		if failure := r.draft(body).Failure; failure == nil || !strings.Contains(failure.Summary, want) && !failure.Killed {
			t.Errorf("%s: got %v, want %s", body, failure, want)
		}
	}
}
