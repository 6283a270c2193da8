package operate

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func placeMany(t *testing.T, node *harness.Node, owner string, count int) {
	t.Helper()
	place := `{"op":"place","key":"Map","owner":"` + owner + `","name":"Town of ` + owner + `"}`
	write(t, node, "POST", "/v1/commands", `{"commands":[`+strings.Repeat(place+",", count-1)+place+`]}`)
}

func TestOperatorLosesEveryNodeAndRestoresFromTheArchive(t *testing.T) {
	t.Parallel()
	archive := harness.NewArchive(t)
	node := harness.NewNode(t, "n1", archive.Flags("64")...)
	node.Env = archive.Env
	placeMany(t, node.Start(), "ada", 700)
	placeMany(t, node, "bo", 700)
	harness.Until(t, "old events have left the node", func() bool { return metric(t, node, "oldest_local_seq") > 1200 })
	if sealed := metric(t, node, "archived_seq"); sealed < 1200 {
		t.Errorf("the archive is sealed up to %v", sealed)
	}

	if archive.CanFail() {
		archive.Fail(100)
		node.Stop() // so that nothing is in its cache
		placeMany(t, node.Start(), "cy", 100)
		if status, answer := send(t, "GET", node.URL()+"/v1/events?after=5&limit=1", ""); status != http.StatusServiceUnavailable || !strings.Contains(answer, "/segments/") {
			t.Errorf("a read that needs the store gave %d %s", status, answer)
		}
		harness.Until(t, "the operator is told", func() bool {
			return strings.Contains(node.Run("cluster", "list").Stdout, "storage is full") && metric(t, node, "archive_failing") == 1
		})
		archive.Fail(0)
	}
	write(t, node, "POST", "/v1/players/ada/erase", "")
	harness.AwaitArchived(t, node)
	before := audited(t, node)
	node.Kill()
	check(t, os.RemoveAll(node.Dir))

	restored := harness.NewNode(t, "n2", archive.Flags("64")...)
	archive.Restore(restored, "--until", "99999").Fails(t, "past the end")
	if said := archive.Restore(restored).OK(t); !strings.Contains(said, "--archive") {
		t.Errorf("the restore does not say how to start the node:\n%s", said)
	}
	after := audited(t, restored.Start())
	_, events, _ := strings.Cut(before, "\n")
	if !strings.Contains(after, events) || strings.Contains(after, "Town of ada") || !strings.Contains(after, "Town of bo") {
		t.Error("the restored history is not the one that was lost")
	}
}

func TestAWrongAddressOfAnArchiveIsExplained(t *testing.T) {
	t.Parallel()
	for address, phrase := range map[string]string{
		"/var/archive":                        "file:///DIR",
		"file://var/archive":                  "three slashes",
		"s3://key:password@bucket/world":      "must not hold credentials",
		"s3://bucket/world?endpoint=host:900": "a URL with no path",
		"s3://bucket/world?endpiont=x":        `"endpiont"`,
		"s3://bucket/world":                   "AWS_ACCESS_KEY_ID",
		"file:///var/archive?epoch=a":         "only a restore",
	} {
		node := harness.NewNode(t, "n1", "--archive", address)
		node.Env = []string{"AWS_ACCESS_KEY_ID=", "AWS_ACCESS_KEY=", "AWS_ENDPOINT_URL=http://127.0.0.1:1"}
		outcome := harness.Finish(t, node.Command())
		if outcome.Fails(t, phrase); strings.Contains(outcome.Stderr, "password") {
			t.Errorf("the error shows a password: %s", outcome.Stderr)
		}
		if written, _ := os.ReadDir(node.Dir); len(written) > 0 {
			t.Errorf("with %s, serve wrote %v before it refused", address, written)
		}
	}
	harness.Finish(t, harness.NewNode(t, "n1", "--segment-events", "1000").Command()).Fails(t, "power of two")
	harness.Run(t, "restore", "--data", t.TempDir()).Fails(t, "either")
	harness.Run(t, "restore", "--data", t.TempDir(), "--from", "file://"+t.TempDir()).Fails(t, "no archive")
}
