package browsertest

// tapWire lets a test lose answers and hold requests between the app and its real node.
func (p *tab) tapWire() {
	p.t.Helper()
	p.until(`(() => {
		const send = WebSocket.prototype.send;
		window.wire = { loses: false, holds: false, held: [], lost: 0 };
		WebSocket.prototype.send = function (text) {
			const { method = "GET", headers = {} } = JSON.parse(text);
			const held = method === "GET" ? wire.holds === "all" : wire.holds && headers["idempotency-key"];
			if (held) return void wire.held.push(() => send.call(this, text));
			send.call(this, text);
			if (!wire.loses || method === "GET") return;
			wire.lost++;
			this.dispatchEvent(new CloseEvent("close", { code: 1006 }));
		};
		return true;
	})()`)
}

// losingAnswers breaks the socket just after each write that is sent during act.
func (p *tab) losingAnswers(act func()) {
	p.t.Helper()
	p.until(`wire.loses = true`)
	act()
	p.until(`(wire.loses = false, wire.lost > 0)`)
}

// holding keeps back the writes that are sent during act, and with all set the reads too.
func (p *tab) holding(all bool, act func()) {
	p.t.Helper()
	p.until(`wire.holds = %t ? "all" : "writes"`, all)
	act()
	p.until(`wire.held.length > 0`)
	p.until(`(wire.holds = false, wire.held.splice(0).map((send) => send()))`)
}
