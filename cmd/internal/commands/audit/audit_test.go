package audit

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog/proof"
)

func TestMain(m *testing.M) { harness.Main(m) }

var keep = flag.String("keep", "", "save the history of TestAnInvestigation in this file, as a new sample")

const oakford = "Map_2,1_4,3_8,9"

// story has every kind of event but a restore's. All that ada types says "ada's".
const story = `
admin PATCH /v1/config {"stats":{"gold":{}}}
admin PUT /v1/batches/raid?callable_by=players def run(ctx, args):¶  if ctx.player == "bo" and not args["first"]: ctx.reject("late", "Too late.")¶  ctx.schedule(0 if ctx.player == "bo" else 3600, "raid", dict(args, first = False))¶  ctx.transfer("Map_2,1_4,3_8,9", ctx.player)¶  return {"said": args["say"], "luck": 0.5}
ada POST /v1/maps/Map_0,0_0,0_0,0 {"name":"ada's keep","private":{"diary":"ada's"},"acl":{"read":["*"]}}
cy POST /v1/maps/Map_2,1_4,3_8,9 {"name":"Oakford <é>\u2028","data":{"walls":1,"huge":123456789012345678901234567890}}
cy PATCH /v1/maps/Map_2,1_4,3_8,9 {"name":"Oakford","data":{"walls":2},"private":null}
cy PUT /v1/maps/Map_2,1_4,3_8,9/acl {"read":["clan"],"write":["buddies"],"manage":["player:ada"]}
cy POST /v1/stats {"deltas":{"score":5,"gold":-3},"client":"tab","n":1}
cy PUT /v1/players/cy/buddies/bo
cy DELETE /v1/players/cy/buddies/bo
cy POST /v1/clans {"id":"oak"}
cy PUT /v1/clans/oak/members/ada
ada DELETE /v1/clans/oak/members/ada
cy PUT /v1/clans/oak/members/bo
bo PUT /v1/clans/oak/members/bo
cy DELETE /v1/clans/oak/members/cy
admin PUT /v1/players/cy/ban
admin POST /v1/commands {"commands":[{"op":"stats","player":"cy","deltas":{"score":1}},{"op":"remove","key":"Map_9,9_0,0_0,0"}]}
admin DELETE /v1/players/cy/ban
ada POST /v1/batches/raid {"first":true,"say":"ada's boast"}
bo POST /v1/batches/raid {"first":true,"say":"mine now"}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// send makes the request of a line "WHO METHOD PATH BODY", and returns the answer.
func send(t *testing.T, node *harness.Node, line string) string {
	t.Helper()
	parts := append(strings.SplitN(line, " ", 4), "")
	token := harness.AdminToken(t)
	if parts[0] != "admin" {
		token = must(node.Client().PlayerToken(t.Context(), parts[0])).Token
	}
	request := must(http.NewRequest(parts[1], node.URL()+parts[2], strings.NewReader(strings.ReplaceAll(parts[3], "¶", "\n"))))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {fmt.Sprintf("%.100x", parts[1]+parts[2])}}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	answer := string(must(io.ReadAll(response.Body)))
	if response.StatusCode >= 300 {
		t.Fatalf("%s: %s", line, answer)
	}
	return answer
}

func eventsOf(t *testing.T, auditor *client.Client, filter client.EventFilter) (events []client.Event) {
	for event, err := range auditor.Events(t.Context(), filter) {
		events = append(events, must(event, err))
	}
	return events
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in: %s", phrase, text)
		}
	}
}

// This is the investigation of docs/audit.md, with the real program, and then an
// erasure, a rebuild and a rollback.
func TestAnInvestigation(t *testing.T) {
	ctx, node, dir := t.Context(), harness.Serve(t), t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	auditor := node.Client().WithToken(harness.Token(t, "--role", "auditor"))
	tell(t, node, story)
	harness.Until(t, "bo's timer has failed", func() bool { return len(eventsOf(t, auditor, client.EventFilter{Type: "timer_failed"})) > 0 })
	key, signed := must(auditor.CheckpointKey(ctx)), must(auditor.Checkpoint(ctx))
	saved := must(proof.Open(signed, key))
	equal(t, "saving the checkpoint", os.WriteFile(path("saved"), []byte(signed), 0o600), nil)

	transfers := eventsOf(t, auditor, client.EventFilter{Key: oakford, Type: "city_transferred"})
	taking := transfers[len(transfers)-1]
	equal(t, "who took Oakford", []string{taking.Actor, taking.From, taking.Owner}, []string{"player:bo", "ada", "bo"})
	equal(t, "its owner before", must(auditor.City(ctx, oakford, client.At(taking.Seq-1))).Owner, "ada")
	equal(t, "its owner by then", must(auditor.City(ctx, oakford, client.AtTime(taking.Time))).Owner, "bo")

	node.Run("audit", "export", path("before")).OK(t)
	contains(t, string(must(os.ReadFile(path("before")))), "ada's keep", "ada's boast")
	for show, route := range map[string]string{oakford: "/v1/maps/" + oakford, "Map_2,1": "/v1/maps/Map_2,1", "stats": "/v1/stats"} {
		replayed := harness.Run(t, "audit", "replay", path("before"), "--until", fmt.Sprint(taking.Seq-1), "--show", show).OK(t)
		equal(t, "the replayed "+show, replayed, send(t, node, fmt.Sprint("admin GET ", route, "?at=", taking.Seq-1))+"\n")
	}
	digestBefore := string(must(json.Marshal(must(auditor.Digest(ctx))))) + "\n"
	equal(t, "the replayed digest", harness.Run(t, "audit", "replay", path("before")).OK(t), digestBefore)

	send(t, node, "admin POST /v1/players/ada/erase")
	node.Run("backup", path("backup")).OK(t)
	node.Run("audit", "export", path("after")).OK(t)
	for _, file := range []string{"backup", "after"} {
		if content := string(must(os.ReadFile(path(file)))); strings.Contains(content, "ada's") || !strings.Contains(content, "mine now") {
			t.Fatalf("the file %q holds erased text, or lacks another's", file)
		}
	}
	for _, earlier := range []string{"saved", "before"} {
		contains(t, harness.Run(t, "audit", "verify", path("after"), "--key", key, "--checkpoint", path(earlier)).OK(t),
			"The text of 4 is erased", "extend the saved checkpoint", "the key that you gave")
	}
	latest, erased := must(proof.Open(must(auditor.Checkpoint(ctx)), key)), eventsOf(t, auditor, client.EventFilter{Player: "ada"})[0]
	equal(t, "ada's first event is erased", erased.Erased, true)
	equal(t, "its inclusion", saved.CheckInclusion(erased.Seq, erased.Leaf, must(auditor.ProveInclusion(ctx, erased.Seq, saved.Size))), nil)
	equal(t, "consistency", latest.CheckConsistency(saved, must(auditor.ProveConsistency(ctx, saved.Size, latest.Size))), nil)

	digest := send(t, node, "admin GET /v1/digest") + "\n"
	equal(t, "the replayed digest", harness.Run(t, "audit", "replay", path("after")).OK(t), digest)
	contains(t, harness.Run(t, "audit", "replay", path("after"), "--until", fmt.Sprint(saved.Size)).Stderr, "erased later")
	harness.Run(t, "rebuild", "--data", node.Dir).Fails(t, "in use")
	node.Stop()
	equal(t, "the rebuilt digest", harness.Run(t, "rebuild", "--data", node.Dir).OK(t), digest)
	equal(t, "the digest after a restart", send(t, node.Start(), "admin GET /v1/digest")+"\n", digest)

	// The operator goes back to the backup, and so undoes a write that a checkpoint covers.
	send(t, node, "bo DELETE /v1/maps/"+oakford)
	node.Run("audit", "export", path("latest")).OK(t)
	restored := harness.NewNode(t, "restored")
	harness.Run(t, "restore", path("backup"), "--data", restored.Dir).OK(t)
	restored.Start().Run("audit", "export", path("restored")).OK(t)
	harness.Run(t, "audit", "verify", path("restored"), "--key", key, "--checkpoint", path("saved")).OK(t)
	harness.Run(t, "audit", "verify", path("restored"), "--key", key, "--checkpoint", path("latest")).Fails(t, "the past was rewritten")
	if *keep != "" {
		equal(t, "keeping the history", os.WriteFile(*keep, must(os.ReadFile(path("restored"))), 0o600), nil)
	}
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	sample := must(filepath.Abs(samplePath))
	for _, test := range []struct{ args, says string }{
		{"audit verify nowhere.jsonl", "no such file"},
		{"audit verify SAMPLE --key=", "--key is empty"},
		{"audit verify SAMPLE --checkpoint=", "--checkpoint is empty"},
		{"audit verify SAMPLE --key world.key", "is not a verifier key"},
		{"audit verify SAMPLE --checkpoint nowhere", "no such file"},
		{"audit verify -", "standard input: the file is empty"},
		{"audit replay SAMPLE --until 999", "the history ends at event"},
		{"audit replay SAMPLE --until 0", "neither an event's number"},
		{"audit replay SAMPLE --until 2001-01-01T00:00:00Z", "did not exist yet"},
		{"audit replay SAMPLE --show Oakford", "is not a key"},
		{"audit replay SAMPLE --show Map_10,0", "outside"},
		{"audit replay SAMPLE --until 1 --show " + oakford, "held no city at event 1"},
		{"rebuild --data .", "not a node's data directory"},
	} {
		args := strings.Fields(test.args)
		if args[2] == "SAMPLE" {
			args[2] = sample
		}
		harness.Run(t, args...).Fails(t, test.says)
	}
}
