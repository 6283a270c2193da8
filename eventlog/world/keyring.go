package world

func init() {
	commands.add(33, &RotateKey{})

	changes.add(41, &KeyRotated{})
}

// A Rotation puts one secret in the place of another. It names each by its public
// key for checkpoints, and gives neither away.
type Rotation struct {
	OldKey string `json:"old_key"`
	NewKey string `json:"new_key"`
	// Endorsement is a note that names NewKey, signed with OldKey. It is empty if the old secret was lost.
	Endorsement string `json:"endorsement"`
	// SealedKeys holds the keys that outlast every secret, encrypted under the new one, in base64.
	SealedKeys string `json:"sealed_keys"`
}

func (v *Rotation) fields(c *codec) {
	text(c, 1, &v.OldKey)
	text(c, 2, &v.NewKey)
	text(c, 3, &v.Endorsement)
	text(c, 4, &v.SealedKeys)
}

// RotateKey retires the cluster's secret. Only a node can fill it in: call raftnode.Node.Rotate.
type RotateKey struct{ Rotation }

func (*RotateKey) command() {}

// KeyRotated is the first event that the old key may not sign for.
type KeyRotated struct{ Rotation }

func (*KeyRotated) Type() string   { return "key_rotated" }
func (*KeyRotated) About() Subject { return Subject{} }
