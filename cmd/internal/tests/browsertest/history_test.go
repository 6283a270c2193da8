package browsertest

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestASpotsHistoryIsWholeAndSaysWhoActed(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	const other = "Map_2,2_4,3_7,9"
	w.written(w.admin.SetName(t.Context(), "dee", "Deirdre"))
	w.place(other, "dee", "Deeton")
	before := w.place(spot, "ada", "Oakford")
	for edit := range 45 { // These fill a page by their size, and not by their number.
		text := strings.Repeat("x", 55_000)
		patch := client.Patch{Data: map[string]any{"edit": edit, "text": text}, Private: map[string]any{"text": text}}
		w.written(w.admin.Edit(t.Context(), spot, patch))
	}
	w.written(w.admin.PutBatch(t.Context(), "conquer", "def run(ctx, args):\n    ctx.transfer(args['city'], 'bo')\n", client.CallableByServer))
	page := visitor.open(w.page(spot))
	page.signIn(w.token("auditor"))
	page.sees("#history li", "Oakford founded for ada")
	page.sees("#connection", "Live")

	if _, err := w.admin.CallBatch(t.Context(), client.BatchCall{Name: "conquer", Args: map[string]string{"city": spot}}); err != nil {
		t.Fatal(err)
	}
	support, err := client.New(client.Options{URLs: []string{w.url}, Token: harness.Token(t, "--role", "admin", "--name", "support")})
	if err != nil {
		t.Fatal(err)
	}
	w.written(support.Remove(t.Context(), other))
	page.sees(".activity li", "was held by DeirdreBy the admin “support”")
	page.sees(".activity li", "in the batch “conquer”")

	page.click("#history button", "Show more")
	page.sees("#history li:nth-child(47)", "Passed from ada to bo")
	page.sees("#history li:nth-child(47)", "in the batch “conquer”")
	page.seesNo("#history button", "Show more")
	page.click("#city button", "Show all 55,000 characters")
	page.sees("#city dd", strings.Repeat("x", 1000))

	page.goTo(other, before+45)
	page.sees("#city a[href='#/player/dee']", "Deirdre")
	page.sees("#history li", "Removed while Deirdre held it")
	page.sees("#history li", "By the admin “support”")
	page.sees(".activity", fmt.Sprintf("What followed event %d", before+45))
	page.sees(".activity li", "By the admin “support”")
}

func TestErasedTextLeavesAnOpenMap(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	w.written(w.admin.SetName(t.Context(), "dee", "Deirdre"))
	token := w.token("auditor")
	present := visitor.open(w.page(spot))
	present.signIn(token)
	present.sees("#connection", "Live")
	founded := w.written(w.admin.Place(t.Context(), spot, client.Placement{Name: "Deeton", Owner: "dee", Data: map[string]string{"motto": "Deeply"}}))
	w.rename(spot, "Deeville")
	// With the city gone, the erasure is on no map's stream.
	w.written(w.admin.Remove(t.Context(), spot))
	present.sees("#history", "Deeply")
	present.sees("#history", "Deirdre")
	past := visitor.open(w.page(spot) + fmt.Sprintf("?at=%d", founded))
	past.signIn(token)
	past.sees("#city", "Deeply")
	past.sees(".activity", "Deeville")

	w.written(w.admin.Erase(t.Context(), "dee"))
	for _, page := range []*tab{past, present} {
		page.sees("#history", "text erased")
		page.until(`!/Deeton|Deeville|Deeply|Deirdre/.test(document.body.outerHTML)`)
	}
	past.sees("#city h1", "(erased)")
}
