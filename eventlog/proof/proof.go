// Package proof checks a world's signed checkpoints, and the proofs that tie
// events and earlier checkpoints to them.
//
// A checkpoint is a C2SP tlog-checkpoint in a signed note, and the proofs are
// those of RFC 6962, so other transparency-log tools read both. The package
// imports no other part of Cadastre: an auditor can use it alone.
package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// tlog's arithmetic overflows past 62 bits, and then loops for ever.
const sizeBits = 62

// A Hash is a node of the Merkle tree.
type Hash = [sha256.Size]byte

// A Checkpoint commits to the first Size events of one world.
type Checkpoint struct {
	Origin string // names the world, and outlives a restore
	Size   uint64
	Root   Hash
}

// Sign returns the checkpoint as a signed note, and the key that verifies it.
// The seed is the 32 secret bytes of an Ed25519 key, which is named for the origin.
func (c Checkpoint) Sign(seed []byte) (signed, key string, err error) {
	return sign(c.text(), c.Origin, seed)
}

func sign(text, origin string, seed []byte) (signed, key string, err error) {
	private, key, err := note.GenerateKey(bytes.NewReader(seed), origin)
	if err != nil {
		return "", "", err
	}
	signer, err := note.NewSigner(private)
	if err != nil {
		return "", "", fmt.Errorf("%q cannot be an origin: %w", origin, err)
	}
	whole, err := note.Sign(&note.Note{Text: text}, signer)
	return string(whole), key, err
}

func (c Checkpoint) text() string {
	return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, base64.StdEncoding.EncodeToString(c.Root[:]))
}

// Open returns the checkpoint in a signed note, if the key has signed it. The key
// is as GET /v1/checkpoint/key gives it. Other signatures, such as a witness's, are ignored.
func Open(signed, key string) (Checkpoint, error) {
	key = strings.TrimSpace(key)
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("%.120q is not a verifier key; GET /v1/checkpoint/key gives one", key)
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if _, unsigned := errors.AsType[*note.UnverifiedNoteError](err); unsigned {
		return Checkpoint{}, fmt.Errorf("the checkpoint has no signature by the key %s", key)
	}
	if _, forged := errors.AsType[*note.InvalidSignatureError](err); forged {
		return Checkpoint{}, errors.New("the checkpoint is not what was signed: its signature fails")
	}
	if err != nil {
		return Checkpoint{}, errors.New("the checkpoint is not a signed note, such as GET /v1/checkpoint gives")
	}
	return parse(opened.Text)
}

func parse(text string) (c Checkpoint, err error) {
	if lines := strings.Split(text, "\n"); len(lines) > 3 {
		size, _ := strconv.ParseUint(lines[1], 10, sizeBits)
		root, _ := tlog.ParseHash(lines[2])
		c = Checkpoint{lines[0], size, root}
	}
	// Writing it again catches what did not parse, and a second spelling. Further lines are extensions.
	if c.Origin == "" || !strings.HasPrefix(text, c.text()) {
		return Checkpoint{}, errors.New("the signed note is not a checkpoint: an origin, a size and a root, each on a line")
	}
	return c, nil
}

// CheckInclusion returns nil if the hashes prove that the checkpoint has this
// leaf as event seq. Events count from 1, so that is leaf seq-1 in RFC 6962.
func (c Checkpoint) CheckInclusion(seq uint64, leaf []byte, hashes []Hash) error {
	if c.Size>>sizeBits != 0 || tlog.CheckRecord(path(hashes), int64(c.Size), c.Root, int64(seq)-1, tlog.RecordHash(leaf)) != nil {
		return fmt.Errorf("the proof does not show this leaf as event %d of %d", seq, c.Size)
	}
	return nil
}

// CheckConsistency returns nil if the hashes prove that the checkpoint's history
// begins with all of an earlier one's.
func (c Checkpoint) CheckConsistency(earlier Checkpoint, hashes []Hash) error {
	switch {
	case earlier.Origin != c.Origin:
		return fmt.Errorf("the checkpoints are of two worlds: %s and %s", earlier.Origin, c.Origin)
	case earlier.Size > c.Size:
		return fmt.Errorf("the history was rolled back: it had %d events, and has %d", earlier.Size, c.Size)
	case c.Size>>sizeBits != 0 || tlog.CheckTree(path(hashes), int64(c.Size), c.Root, int64(earlier.Size), earlier.Root) != nil:
		return fmt.Errorf("the proof does not show that the %d events begin with the earlier %d", c.Size, earlier.Size)
	}
	return nil
}

func path(hashes []Hash) []tlog.Hash {
	converted := make([]tlog.Hash, len(hashes))
	for i, hash := range hashes {
		converted[i] = hash
	}
	return converted
}
