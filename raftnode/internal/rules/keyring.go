package rules

import "example.com/cadastre/eventlog/world"

// maxRotationBytes is several times what a node writes.
const maxRotationBytes = 4096

func init() {
	register(rule[*world.RotateKey]{decide: noResult((*turn).rotateKey), needs: since[*world.RotateKey](second)})
}

// rotateKey keeps the keys in one chain that never comes back to a key. With no
// secret it cannot check more: the node that proposes the command has done that.
func (t *turn) rotateKey(c *world.RotateKey) error {
	needed := world.RoleAdmin
	if c.Endorsement == "" {
		needed = world.RoleSystem
	}
	if err := t.require(needed); err != nil {
		return err
	}
	size := len(c.OldKey) + len(c.NewKey) + len(c.Endorsement) + len(c.SealedKeys)
	switch last, rotated := t.Rotation(); {
	case c.OldKey == "" || c.NewKey == "" || c.SealedKeys == "" || c.OldKey == c.NewKey || size > maxRotationBytes:
		return world.Reject(world.Invalid, "a rotation names two keys and seals the lasting ones, in at most %d bytes", maxRotationBytes)
	case c.NewKey == last.NewKey:
		return nil
	case t.KeyRetired(c.NewKey) != 0:
		return world.Reject(world.Invalid, "the new secret was retired at event %d, and cannot be used again", t.KeyRetired(c.NewKey))
	case rotated != 0 && c.OldKey != last.NewKey:
		return world.Reject(world.Invalid, "the old secret is not the one in use since event %d", rotated)
	}
	t.record(&world.KeyRotated{Rotation: c.Rotation})
	t.chargeLogged(size)
	return nil
}
