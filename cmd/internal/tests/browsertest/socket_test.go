package browsertest

import "testing"

func TestAGameOnASocketOutlastsItsNodesRestarts(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"writes_per_second":0}`)
	page := visitor.open(serveGame(t))
	page.until(`(async () => {
		const url = %q;
		const { Cadastre } = await import(url + "/client.js");
		window.fetch = () => Promise.reject(new Error("everything must use the socket"));
		Object.assign(window, { world: new Cadastre({ url, socket: true, attempts: Infinity }), names: [], writes: [] });
		window.write = () => Array.from({ length: 200 }, () => writes.push(world.request("POST", "/v1/stats", { body: { deltas: { score: 1 } } })));
		await world.loginAsGuest();
		await new Promise((onStatus) => world.watchMap("Map", { onStatus, onChange: ({ name }) => names.push(name) }));
		return world.place("Map", { name: "Own" });
	})()`, w.url)

	for _, restart := range []struct {
		stop func()
		city string
	}{{w.node.Kill, "Ash"}, {w.node.Stop, "Birch"}} {
		page.until(`write() && writes.at(-190)`)
		restart.stop()
		page.until(`write()`)
		w.node.Start()
		w.place("Map", restart.city, restart.city)
		page.until(`names.includes(%q)`, restart.city)
	}
	page.until(`Promise.all(writes)`)
	got := await[string](page, `(async () => {
		const inOrder = (await Promise.all(writes)).every(({ seq }, i, all) => i === 0 || seq > all[i - 1].seq);
		return [...names, (await world.stats()).totals.score, inOrder].join(" ");
	})()`)
	if want := "Own Ash Birch 800 true"; got != want {
		t.Errorf("the changes, the score and whether the writes kept their order are %q, want %q", got, want)
	}
}
