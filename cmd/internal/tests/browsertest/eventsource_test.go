package browsertest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// A gateway stands between a browser and a node, so that a test can write while the browser is surely away.
type gateway struct {
	*httptest.Server
	// outage is 0 while requests pass, a status to answer with, or hangUp.
	outage atomic.Int64
	// The requests for streams that were turned away by the gateway, and by the node for their ticket.
	turnedAway, unauthenticated atomic.Int64
}

const hangUp = -1

func newGateway(t *testing.T, w *world) *gateway {
	g := &gateway{}
	target, _ := url.Parse(w.url) // the harness made it
	onward := httputil.NewSingleHostReverseProxy(target)
	onward.ErrorLog = log.New(io.Discard, "", 0)
	onward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	onward.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusUnauthorized && strings.HasSuffix(answer.Request.URL.Path, "/stream") {
			g.unauthenticated.Add(1)
		}
		return nil
	}
	g.Server = httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		outage := g.outage.Load()
		if outage == 0 {
			onward.ServeHTTP(answer, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/stream") {
			g.turnedAway.Add(1)
		}
		if outage == hangUp {
			panic(http.ErrAbortHandler)
		}
		answer.Header().Set("Access-Control-Allow-Origin", "*")
		answer.WriteHeader(int(outage))
	}))
	t.Cleanup(func() {
		g.outage.Store(hangUp)
		g.CloseClientConnections()
		g.Close()
	})
	return g
}

// restart stops the node, starts it, and calls meanwhile before the browser gets through again.
func (g *gateway) restart(w *world, outage int64, stop, meanwhile func()) {
	before := g.turnedAway.Load()
	g.outage.Store(outage)
	stop()
	w.node.Start()
	meanwhile()
	harness.Until(w.t, "the browser tries to resume", func() bool { return g.turnedAway.Load() > before })
	g.outage.Store(0)
}

// openGame opens an empty page on another origin, which keeps each EventSource that it makes in sources.
func openGame(t *testing.T, visitor *browser) *tab {
	game := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(page, `<!doctype html><title>A game</title><script>
			const sources = [], names = [];
			window.EventSource = class extends EventSource { constructor(url) { super(url); sources.push(this); } };
		</script>`)
	}))
	t.Cleanup(game.Close)
	return visitor.open(game.URL)
}

func (p *tab) hasSeen(names string) {
	p.t.Helper()
	p.until(`names.join(" ") === %q && sources.at(-1).readyState === EventSource.OPEN`, names)
}

func TestABareEventSourceThatDropsBeforeItsFirstEventMissesNothing(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	g, page := newGateway(t, w), openGame(t, visitor)
	page.until(`new EventSource(%q).onmessage = ({ data }) => names.push(JSON.parse(data).name)`, g.URL+"/v1/maps/Map/stream")
	page.hasSeen("")
	g.restart(w, hangUp, w.node.Stop, func() { w.place("Map", "ada", "Ash") })
	page.hasSeen("Ash")
	page.until(`sources.length === 1`)
}

func TestAnEventSourceUsedAsTheManualSaysMissesNothing(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"anonymous_reads":false}`)
	manual, err := os.ReadFile("../../../../docs/maps.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```js\n")
	example, _, _ = strings.Cut(example, "```")
	g, page := newGateway(t, w), openGame(t, visitor)
	w.place("Map", "ada", "Before")
	page.until(`(() => {
		%s
		window.token = %q;
		watchMap(%q, "Map", { getToken: () => token, onView: ({ cities }) => names.push(cities), onChange: ({ name }) => names.push(name) });
		return true;
	})()`, example, harness.Token(t, "--player", "ada"), g.URL)
	page.hasSeen("1")

	t.Log("the node is killed before the first event")
	g.restart(w, hangUp, w.node.Kill, func() { w.place("Map", "ada", "Ash") })
	page.hasSeen("1 Ash")

	t.Log("a restart is answered with 503")
	made := await[int](page, `sources.length`)
	g.restart(w, http.StatusServiceUnavailable, w.node.Stop, func() { w.place("Map", "ada", "Birch") })
	page.hasSeen("1 Ash Birch")
	page.until(`sources[%d].readyState === EventSource.CLOSED`, made-1)

	t.Log("the ticket lapses during a restart; revoking it spares the test a minute")
	g.restart(w, hangUp, w.node.Stop, func() {
		w.written(w.admin.PatchSettings(t.Context(), map[string]any{"tokens_not_before": time.Now()}))
		token := w.token("admin")
		w.admin = w.admin.WithToken(token)
		w.place("Map", "ada", "Cedar")
		page.until(`window.token = %q`, token)
	})
	page.hasSeen("1 Ash Birch Cedar")
	if g.unauthenticated.Load() == 0 {
		t.Error("the ticket was never refused")
	}
	w.place("Map", "ada", "Dogwood")
	page.hasSeen("1 Ash Birch Cedar Dogwood")
}
