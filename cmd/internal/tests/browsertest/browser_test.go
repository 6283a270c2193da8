package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// patience is how long anything may take on a busy machine.
const patience = 60 * time.Second

// require returns the path of the first of these programs that is installed.
func require(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	need := "this test needs " + strings.Join(names, " or ") + " on PATH"
	if os.Getenv("CADASTRE_REQUIRE_BROWSER") == "1" {
		t.Fatal(need + ", and CADASTRE_REQUIRE_BROWSER=1 forbids skipping it")
	}
	toldOfSkips.Do(func() {
		// Without -v, go test shows nothing that a passing package prints.
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			defer terminal.Close()
			fmt.Fprintf(terminal, "skipping browser tests: %s\n", need)
		}
	})
	t.Skip(need)
	return ""
}

var toldOfSkips sync.Once

// A browser is one visitor: its tabs share their storage.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser asks for no motion, since drawing it without a GPU would take most of the tests' time.
func newBrowser(t *testing.T) *browser {
	t.Helper()
	return startBrowser(t, chromedp.Flag("force-prefers-reduced-motion", true))
}

func startBrowser(t *testing.T, flags ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(require(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has no sandbox for root.
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(options, flags...)...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &browser{t, ctx}
}

// A tab acts as a person does, with real mouse and key events, and waits for what it expects to see.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open loads a page in a new tab. An uncaught exception or a breach of the page's policy fails the test.
func (b *browser) open(url string) *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" && message.Source != "network" {
				b.t.Errorf("the console says: %v", message)
			}
		}
	})
	b.t.Cleanup(func() {
		closeTab()
		reader.Wait()
	})
	page := &tab{b.t, ctx}
	page.do(chromedp.Navigate(url))
	return page
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// await evaluates an expression until it is neither false, null nor an error, and returns its value.
func await[T any](p *tab, format string, args ...any) T {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for {
		wrapped := fmt.Sprintf(`(async () => { const value = await (%s); return value ? [value] : []; })()`, expression)
		values, err := chromedp.Run(ctx, chromedp.Evaluate[[]T](wrapped, chromedp.EvalAwaitPromise))
		if len(values) > 0 {
			return values[0]
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.hash + " " + document.body.innerText`))
			p.t.Fatalf("never true: %s\nlast error: %v\nthe page: %s", expression, err, strings.Join(strings.Fields(text), " "))
		}
	}
}

func (p *tab) until(format string, args ...any) {
	p.t.Helper()
	await[bool](p, "Boolean(await ("+format+"))", args...)
}

// sees waits for a visible element that holds a text, or is labelled with it.
func (p *tab) sees(selector, text string) {
	p.t.Helper()
	p.until(`%s`, find(selector, text))
}

func (p *tab) seesNo(selector, text string) {
	p.t.Helper()
	p.until(`!%s`, find(selector, text))
}

func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) =>
		e.checkVisibility() && !e.closest("[inert]") && (e.textContent + e.ariaLabel).includes(%q))`, selector, text)
}

// shows waits until the URL and the board both show a key.
func (p *tab) shows(key string) {
	p.t.Helper()
	p.until(`location.hash.split("?")[0] === %q`, "#/map/"+key)
	p.sees(fmt.Sprintf(`.layer[data-key=%q]`, key), "")
}

func cell(key string) string { return fmt.Sprintf(`.cell[data-key=%q]`, key) }

// middleOf waits until an element is at rest and on top, and returns where it is.
func (p *tab) middleOf(selector, text string) (x, y float64) {
	p.t.Helper()
	point := await[[2]float64](p, `(() => {
		const e = %s;
		e.scrollIntoView({ block: "nearest" });
		const box = e.getBoundingClientRect(), point = [box.x + box.width / 2, box.y + box.height / 2];
		const moving = document.getAnimations().some(({ effect }) => effect.target.contains(e));
		return !moving && e.contains(document.elementFromPoint(...point)) && point;
	})()`, find(selector, text))
	return point[0], point[1]
}

func (p *tab) click(selector, text string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.middleOf(selector, text)))
}

func (p *tab) scroll(selector string, deltaY float64) {
	p.t.Helper()
	x, y := p.middleOf(selector, "")
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, func(e *input.DispatchMouseEventParams) {
		e.DeltaX, e.DeltaY = 1, deltaY // Chromium wants both, and a zero is not sent.
	}))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *tab) focus(selector string) {
	p.t.Helper()
	p.until(`(%s.focus(), true)`, find(selector, ""))
}

// write replaces the text of the form field with that name.
func (p *tab) write(name, text string) {
	p.t.Helper()
	p.focus(fmt.Sprintf(`[name=%q]`, name))
	p.until(`(document.activeElement.select(), true)`)
	if _, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) signIn(token string) {
	p.t.Helper()
	p.click("#account", "")
	p.sees("dialog", "")
	if await[string](p, `String(Boolean(document.querySelector("[name=token]")))`) == "false" {
		p.click("dialog button", "Use a token")
	}
	p.write("token", token)
	p.click("dialog button", "Sign in")
	p.seesNo("dialog", "")
}

// found fills in and sends the form that founds a city.
func (p *tab) found(name string) {
	p.t.Helper()
	p.click("#found", "")
	p.write("name", name)
	p.click("dialog button", "Found it")
}
