package rules_test

import (
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestKeysFormOneChainThatNeverComesBack(t *testing.T) {
	rotate := func(from, to string) *world.RotateKey {
		return &world.RotateKey{Rotation: world.Rotation{OldKey: from, NewKey: to, Endorsement: "signed", SealedKeys: "sealed"}}
	}
	g := newGame(t, `{}`)
	g.expect(world.Forbidden, server, rotate("a", "b"))
	g.expect(world.Invalid, admin, rotate("a", "a"))
	g.expect(world.Invalid, admin, rotate("a", strings.Repeat("b", 5000)))
	g.expect("", admin, rotate("a", "b"))
	g.expect("", admin, rotate("a", "b"))
	g.reopen()
	if seq, rotated := g.store.Seq(), g.store.Rotated(); seq != 2 || rotated != 2 {
		t.Fatalf("the log ends at %d, and the last rotation is event %d", seq, rotated)
	}
	g.expect(world.Invalid, admin, rotate("a", "c"))
	g.expect("", admin, rotate("b", "c"))
	g.expect(world.Invalid, admin, rotate("c", "a"))

	lost := rotate("c", "d")
	lost.Endorsement = ""
	g.expect(world.Forbidden, admin, lost)
	g.expect("", world.System, lost)
}
