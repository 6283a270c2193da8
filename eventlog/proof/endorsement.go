package proof

import (
	"fmt"

	"golang.org/x/mod/sumdb/note"
)

// An endorsement has two lines, so it cannot pass for a checkpoint.
func endorsementText(newKey string) string { return "cadastre key_rotated\n" + newKey + "\n" }

// Endorse returns a signed note in which a world's key names the one that replaces it.
// The origin and the seed are the old key's, as for [Checkpoint.Sign].
func Endorse(origin string, seed []byte, newKey string) (string, error) {
	signed, _, err := sign(endorsementText(newKey), origin, seed)
	return signed, err
}

// CheckEndorsement returns nil if the note is the old key's endorsement of the new.
// That is no reason to trust the new key: a thief of the old one can endorse their own.
func CheckEndorsement(signed, oldKey, newKey string) error {
	verifier, err := note.NewVerifier(oldKey)
	if err != nil {
		return fmt.Errorf("%.120q is not a verifier key", oldKey)
	}
	if opened, err := note.Open([]byte(signed), note.VerifierList(verifier)); err != nil || opened.Text != endorsementText(newKey) {
		return fmt.Errorf("the key %s has not endorsed %.120q", oldKey, newKey)
	}
	return nil
}
