package audit

import (
	"fmt"
	"slices"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// A signed checkpoint is one whose signature has been checked.
type signed struct {
	proof.Checkpoint
	key string
}

// openWithAny opens a checkpoint with whichever of the keys has signed it.
func openWithAny(note string, keys []string) (_ signed, err error) {
	for _, key := range keys {
		var checkpoint proof.Checkpoint
		if checkpoint, err = proof.Open(note, key); err == nil {
			return signed{checkpoint, key}, nil
		}
	}
	return signed{}, fmt.Errorf("%w; if the secret has been changed, give --key for each key that the world has had", err)
}

// A keyChain is what a history says of its own keys.
type keyChain struct {
	rotations []rotation
	retired   map[string]rotation // by old key
}

type rotation struct {
	world.Rotation
	seq world.Seq
}

// add takes the next event.
func (c *keyChain) add(e *world.Event) error {
	change, is := e.Change.(*world.KeyRotated)
	if !is {
		return nil
	}
	if _, retired := c.retired[change.NewKey]; retired || change.NewKey == change.OldKey {
		return fmt.Errorf("event %d is bad: it brings back a key that is retired", e.Seq)
	}
	if len(c.rotations) > 0 && change.OldKey != c.last().NewKey {
		return fmt.Errorf("event %d is bad: it retires another key than the one in use", e.Seq)
	}
	if change.Endorsement != "" {
		if err := proof.CheckEndorsement(change.Endorsement, change.OldKey, change.NewKey); err != nil {
			return fmt.Errorf("event %d is bad: %w", e.Seq, err)
		}
	}
	if c.retired == nil {
		c.retired = map[string]rotation{}
	}
	c.rotations = append(c.rotations, rotation{change.Rotation, e.Seq})
	c.retired[change.OldKey] = c.last()
	return nil
}

func (c *keyChain) last() rotation { return c.rotations[len(c.rotations)-1] }

// checkInTime refuses a checkpoint that covers the end of its own key.
func (c *keyChain) checkInTime(which string, s signed) error {
	if end, retired := c.retired[s.key]; retired && s.Size >= uint64(end.seq) {
		return fmt.Errorf("%s has %d events, and event %d retired its key: no node signs that, but a thief of the old secret can", which, s.Size, end.seq)
	}
	return nil
}

// check holds the signers of the export and of any saved checkpoint, and the auditor's keys, against the whole history.
func (c *keyChain) check(export signed, saved *signed, given []string) error {
	if err := c.checkInTime("the checkpoint", export); err != nil {
		return err
	}
	if len(c.rotations) > 0 && export.key != c.last().NewKey {
		return fmt.Errorf("the checkpoint is not signed with the key that event %d put in use", c.last().seq)
	}
	signers := []string{export.key}
	if saved != nil {
		if err := c.checkInTime("the saved checkpoint", *saved); err != nil {
			return err
		}
		signers = append(signers, saved.key)
	}
	// A thief of an old key would leave the rotation out, and sign a history that knows nothing of the new.
	for _, key := range given {
		if !slices.Contains(signers, key) && c.retired[key].Endorsement == "" {
			return fmt.Errorf("the key %s has signed nothing here. If it is the world's newer key, this history ends before the rotation, "+
				"or a thief of the older one wrote it; give only the older key if you know the export to be that old", key)
		}
	}
	return nil
}
