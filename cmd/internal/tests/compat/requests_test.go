package compat

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A request is sent as it stands, so that it means the same to every build.
type request struct{ token, key, method, path, body string }

func (r request) String() string { return fmt.Sprintf("%s %s %.300s", r.method, r.path, r.body) }

// An answer has the status 0 if none came.
type answer struct {
	status int
	body   string
}

func (a answer) String() string { return fmt.Sprintf("%d %.1000s", a.status, a.body) }

func (r request) send(ctx context.Context, node *harness.Node) answer {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	sent, err := http.NewRequestWithContext(ctx, r.method, node.URL()+r.path, strings.NewReader(r.body))
	if err != nil {
		return answer{0, err.Error()}
	}
	sent.Header.Set("Authorization", "Bearer "+r.token)
	if r.key != "" {
		sent.Header.Set("Idempotency-Key", r.key)
	}
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return answer{0, err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{0, err.Error()}
	}
	return answer{response.StatusCode, string(body)}
}

func (a answer) isOK() bool { return a.status/100 == 2 }

// isSettled reports whether sending the request again would change nothing.
func (a answer) isSettled() bool {
	return a.status != 0 && a.status != http.StatusServiceUnavailable && a.status != http.StatusGatewayTimeout
}

// ask makes a request that must succeed, as soon as the node can take it. Each write leaves a receipt.
func ask(t *testing.T, node *harness.Node, token, method, path, body string) string {
	t.Helper()
	r, got := request{token, rand.Text(), method, path, body}, answer{}
	defer func() {
		if t.Helper(); !got.isOK() {
			t.Fatalf("at %s, %v gave %v", node.ID, r, got)
		}
	}()
	harness.Until(t, node.ID+" answers", func() bool {
		got = r.send(t.Context(), node)
		return got.isSettled()
	})
	return got.body
}

// read returns what an admin sees once the node has every acknowledged write.
func read(t *testing.T, node *harness.Node, path string) string {
	t.Helper()
	path, query, _ := strings.Cut(path, "?")
	return ask(t, node, harness.AdminToken(t), "GET", path+"?consistency=linearizable&"+query, "")
}

// metric returns the value of one that has no label.
func metric(t *testing.T, node *harness.Node, name string) float64 {
	t.Helper()
	line := regexp.MustCompile(`(?m)^cadastre_` + name + ` (.*)`).FindStringSubmatch(ask(t, node, "", "GET", "/metrics", ""))
	if line == nil {
		t.Fatalf("%s has no metric %s", node.ID, name)
	}
	value, err := strconv.ParseFloat(line[1], 64)
	must(t, err)
	return value
}

// decode keeps every digit of a number.
func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
