package transport

import (
	"bytes"
	"context"
	"strings"
	"testing"
)

var keyA, keyB, keyC = key, bytes.Repeat([]byte{2}, 32), bytes.Repeat([]byte{3}, 32)

func (p *peer) holding(t *testing.T, keys Keys) *peer {
	if err := p.SetKeys(keys); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhoConnectsAroundARotation(t *testing.T) {
	before, prepared, after := Keys{Current: keyA}, Keys{Current: keyA, Next: keyB}, Keys{Current: keyB, Rotated: 7}
	for name, c := range map[string]struct {
		one, other Keys
		refusal    string
	}{
		"one has restarted":           {prepared, before, ""},
		"both have":                   {prepared, prepared, ""},
		"with different new secrets":  {prepared, Keys{Current: keyA, Next: keyC}, ""},
		"one has yet to apply it":     {prepared, after, ""},
		"a newcomer":                  {Keys{Current: keyB}, after, ""},
		"only the old one":            {before, after, "different secret"},
		"only the new one, too early": {Keys{Current: keyB}, prepared, "sign with different secrets"},
		"only the one after next":     {Keys{Current: keyC}, Keys{Current: keyB, Next: keyC, Rotated: 7}, "sign with different secrets"},
		"swapped":                     {Keys{Current: keyB, Next: keyA}, before, "sign with different secrets"},
	} {
		a, b := startPair(t)
		for from, to := range map[*peer]*peer{a.holding(t, c.one): b, b.holding(t, c.other): a} {
			_, err := from.calls.Ask(t.Context(), to.self, "echo", nil)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s, from %s: got %v, want %q", name, from.self.ID, err, c.refusal)
			}
		}
	}
}

func TestARotationCutsOnlyTheConnectionsUnderTheOldKey(t *testing.T) {
	member, thief := startPair(t)
	prepared := Keys{Current: keyA, Next: keyB}
	member.holding(t, prepared)
	other := startPeer(t, "c", "ours", keyA, 1).holding(t, prepared)
	// Each call is under way while the member retires the old key.
	arrived, release := make(chan struct{}), make(chan struct{})
	member.calls.server.Handler.(router).handlers["wait"] = func(context.Context, []byte) []byte {
		arrived <- struct{}{}
		<-release
		return nil
	}
	defer close(release)
	call := func(from *peer) chan error {
		outcome := make(chan error, 1)
		go func() {
			_, err := from.calls.Ask(t.Context(), member.self, "wait", nil)
			outcome <- err
		}()
		<-arrived
		return outcome
	}
	kept, cut := call(other), call(thief)
	member.holding(t, Keys{Current: keyB, Rotated: 7})
	if err := <-cut; err == nil {
		t.Error("a call under the old key was answered")
	}
	release <- struct{}{}
	release <- struct{}{}
	if err := <-kept; err != nil {
		t.Errorf("a call between members failed: %v", err)
	}
}
