package audit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// sequel follows story, and changes the totals in each way that there is.
const sequel = `
admin PATCH /v1/config?again {"collections":{"notes":{}}}
admin PUT /v1/records/notes/first {"owner":"ada","data":{"text":"ada's note"}}
admin POST /v1/commands?reports {"commands":[{"op":"stats","player":"ada","deltas":{"score":9223372036854775807,"gold":7}},{"op":"stats","player":"bo","deltas":{"score":9223372036854775807}},{"op":"stats","player":"di","deltas":{"score":11,"gold":2}},{"op":"stats","player":"eve","deltas":{"gold":100}},{"op":"stats","player":"fay","deltas":{"gold":1000}}]}
admin PUT /v1/players/di/ban {"reason":"di cheats","until":"2100-01-02T03:04:05Z"}
admin POST /v1/commands?banned {"commands":[{"op":"stats","player":"di","deltas":{"score":500}}]}
admin POST /v1/players/eve/erase {"everything":true}
admin PUT /v1/players/fay/ban
admin POST /v1/players/fay/erase {"everything":true}
admin DELETE /v1/players/fay/ban
admin POST /v1/maps/Map_0,0_0,0_0,0/transfer {"owner":"bo"}
admin POST /v1/maps/Map_2,1_4,3_8,9/transfer {"owner":"bo"}
admin POST /v1/players/ada/erase`

func tell(t *testing.T, node *harness.Node, lines string) {
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		send(t, node, line)
	}
}

// duckDB runs SQL in a directory, with no way to fetch an extension, and returns the rows as lines.
func duckDB(t *testing.T, dir, sql string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "duckdb", "-init", os.DevNull, "-batch", "-bail", "-list", "-noheader", "-c",
		"SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "+sql)
	var complaint strings.Builder
	command.Dir, command.Stderr = dir, &complaint
	rows, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", sql, err, &complaint)
	}
	return strings.TrimSpace(string(rows))
}

func TestTheQueriesOfTheManualInDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		harness.SkipUnlessRequired(t, "CADASTRE_REQUIRE_DUCKDB", err)
	}
	t.Parallel()
	manual := string(must(os.ReadFile("../../../../docs/analytics.md")))
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(manual, -1)
	equal(t, "the manual's blocks of SQL", len(blocks), 4)
	view, active, conquerors, sums := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1]

	ctx, node, dir, dirWithText := t.Context(), harness.Serve(t), t.TempDir(), t.TempDir()
	admin := node.Client()
	query := func(sql string) string { return duckDB(t, dir, view+sql) }
	for _, part := range []string{story, sequel} {
		tell(t, node, part)
		harness.Until(t, "bo's timer has failed", func() bool { return len(eventsOf(t, admin, client.EventFilter{Type: "timer_failed"})) > 0 })
		node.Run("audit", "export", "--format", "parquet", filepath.Join(dir, "history")).OK(t)
		stats := must(admin.Stats(ctx))
		equal(t, "the sums", query(sums), fmt.Sprintf("gold|%s\nscore|%s", stats.Totals["gold"], stats.Totals["score"]))
		equal(t, "the rows", query("SELECT count(*), count(DISTINCT seq), max(seq) FROM events"), fmt.Sprintf("%d|%[1]d|%[1]d", len(eventsOf(t, admin, client.EventFilter{}))))
	}
	equal(t, "the conquerors", query(conquerors), "bo|2\nada|1")
	equal(t, "the active players", query(active), activePlayers(eventsOf(t, admin, client.EventFilter{})))

	at := must(admin.City(ctx, oakford)).Position
	equal(t, "the positions", query("SELECT DISTINCT x, y FROM events WHERE city IS NOT NULL ORDER BY x"), fmt.Sprintf("0|0\n%d|%d", at.X, at.Y))
	equal(t, "the end of a ban", query("SELECT player, epoch(until) FROM events WHERE until IS NOT NULL"), "di|4102542245.0")
	equal(t, "a numbered report", query("SELECT client, n FROM events WHERE n IS NOT NULL"), "tab|1")
	equal(t, "a record", query("SELECT collection, record, owner, erased FROM events WHERE type = 'record_put'"), "notes|first|ada|true")
	contains(t, query("SELECT details FROM events WHERE type = 'acl_changed'"), `"manage":["player:ada"]`)
	for column := range strings.Lines(query("SELECT column_name FROM (DESCRIBE events)")) {
		contains(t, manual, "`"+strings.TrimSpace(column)+"`")
	}
	if all := query("FROM events"); regexp.MustCompile(`ada's|Oakford|mine now|cheats|salt|leaf`).MatchString(all) {
		t.Errorf("the files hold text:\n%s", all)
	}

	node.Run("audit", "export", "--format", "parquet", "--with-text", filepath.Join(dirWithText, "history")).OK(t)
	all := duckDB(t, dirWithText, view+"FROM events")
	contains(t, all, "Oakford <é>", "mine now", "di cheats", "123456789012345678901234567890")
	equal(t, "whether erased text is there", regexp.MustCompile(`ada's (boast|note)`).MatchString(all), false)
}

// activePlayers counts them by day, as a test may run through midnight.
func activePlayers(events []client.Event) string {
	var days []string
	players := map[string]map[string]bool{}
	for _, e := range events {
		day := e.Time.UTC().Format("2006-01-02")
		if !strings.HasPrefix(e.Actor, "player:") {
			continue
		} else if players[day] == nil {
			days, players[day] = append(days, day), map[string]bool{}
		}
		players[day][e.Actor] = true
	}
	for i, day := range days {
		days[i] = fmt.Sprint(day, "|", len(players[day]))
	}
	return strings.Join(days, "\n")
}

func TestAParquetExportNoticesAnotherHistory(t *testing.T) {
	t.Parallel()
	node, dir, backup := harness.Serve(t), filepath.Join(t.TempDir(), "a [new] folder"), filepath.Join(t.TempDir(), "backup")
	export := func(from *harness.Node, flags ...string) harness.Outcome {
		return from.Run(append([]string{"audit", "export", "--format", "parquet", dir}, flags...)...)
	}
	place := func(at *harness.Node) { must(at.Client().Place(t.Context(), "Map", client.Placement{Name: "Elm"})) }
	place(node)
	contains(t, export(node).Stderr, "Exported 2 new events")
	contains(t, export(node, "--local").Stderr, "Exported 0 new events")
	node.Run("backup", backup).OK(t)
	place(node)
	place(node)
	contains(t, export(node).Stderr, "Exported 2 new events, up to event 4")
	export(node, "--with-text").Fails(t, "begun without --with-text")
	export(harness.Serve(t)).Fails(t, "another world")
	node.Run("audit", "export", "--format", "parquet", "-").Fails(t, "the name of a directory")
	node.Run("audit", "export", "--format", "parquet", backup).Fails(t, "not a directory")
	node.Run("audit", "export", "--format", "csv", dir).Fails(t, "parquet")

	restored := harness.NewNode(t, "restored")
	harness.Run(t, "restore", backup, "--data", restored.Dir).OK(t)
	restored.Start()
	undone := must(filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*", "*03.parquet")))[0]
	for range 3 { // Its history is first shorter than the export, then as long, and then longer.
		export(restored).Fails(t, "restored to an earlier point", undone, "1 in all")
		place(restored)
	}
	equal(t, "damaging a file", os.Truncate(undone, 100), nil)
	export(restored).Fails(t, undone, "is damaged")
	equal(t, "removing it", os.Remove(undone), nil)
	contains(t, export(restored).Stderr, "Exported 4 new events, up to event 6")
}
