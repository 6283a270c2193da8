package proof

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/note"
)

var seed = bytes.Repeat([]byte{7}, ed25519.SeedSize)

func leaf(seq uint64) []byte { return fmt.Append(nil, "event ", seq) }

func treeOf(size uint64) *testonly.Tree {
	tree := testonly.New(rfc6962.DefaultHasher)
	for seq := range size {
		tree.AppendData(leaf(seq + 1))
	}
	return tree
}

func checkpointOf(size uint64) Checkpoint {
	return Checkpoint{"cadastre/test", size, Hash(treeOf(size).Hash())}
}

func hashesOf(proof [][]byte, err error) (hashes []Hash) {
	if err != nil {
		panic(err)
	}
	for _, hash := range proof {
		hashes = append(hashes, Hash(hash))
	}
	return hashes
}

// This reads the note as the C2SP specification describes it, with no library of notes.
func TestASignedCheckpointHasTheStandardForm(t *testing.T) {
	c := checkpointOf(5)
	signed, key, err := c.Sign(seed)
	text := "cadastre/test\n5\n" + base64.StdEncoding.EncodeToString(c.Root[:]) + "\n"
	encoded, formed := strings.CutPrefix(signed, text+"\n— cadastre/test ")
	signature, _ := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !formed || len(signature) != 4+ed25519.SignatureSize {
		t.Fatalf("the note is %q, %v", signed, err)
	}
	public := ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey)
	if !ed25519.Verify(public, []byte(text), signature[4:]) {
		t.Error("the seed's key did not sign the text")
	}
	if want := fmt.Sprintf("cadastre/test+%x+%s", signature[:4], base64.StdEncoding.EncodeToString(append([]byte{1}, public...))); key != want {
		t.Errorf("the key is %s, want %s", key, want)
	}
	if opened, err := Open(signed, key+"\n"); opened != c || err != nil {
		t.Errorf("it opens as %v, %v", opened, err)
	}
}

func TestOpen(t *testing.T) {
	c := checkpointOf(5)
	signed, key, _ := c.Sign(seed)
	_, otherKey, _ := c.Sign(bytes.Repeat([]byte{8}, ed25519.SeedSize))
	private, _, _ := note.GenerateKey(bytes.NewReader(seed), c.Origin)
	signer, _ := note.NewSigner(private)
	sign := func(text string) string {
		signed, _ := note.Sign(&note.Note{Text: text}, signer)
		return string(signed)
	}
	resized := func(size string) string { return sign(strings.Replace(c.text(), "\n5\n", "\n"+size+"\n", 1)) }
	for _, test := range []struct{ name, signed, key, refusal string }{
		{"a witness's signature", signed + "— witness AAAAAAAAAAAA\n", key, ""},
		{"an extension", sign(c.text() + "more\n"), key, ""},
		{"another key", signed, otherKey, "no signature by the key"},
		{"no key", signed, "cadastre/test", "not a verifier key"},
		{"a changed size", strings.Replace(signed, "\n5\n", "\n6\n", 1), key, "signature fails"},
		{"no signature", c.text(), key, "not a signed note"},
		{"another note", sign("hello\n"), key, "not a checkpoint"},
		{"a leading zero", resized("05"), key, "not a checkpoint"},
		{"an impossible size", resized("9223372036854775807"), key, "not a checkpoint"},
		{"a short root", sign("cadastre/test\n5\nAAAA\n"), key, "not a checkpoint"},
	} {
		opened, err := Open(test.signed, test.key)
		if test.refusal == "" && (err != nil || opened != c) || test.refusal != "" && !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("with %s: %v, %v", test.name, opened, err)
		}
	}
}

func TestAProofShowsOnlyWhatItProves(t *testing.T) {
	const size = 13
	tree, c := treeOf(size), checkpointOf(size)
	for proved := uint64(1); proved <= size; proved++ {
		inclusion, consistency := hashesOf(tree.InclusionProof(proved-1, size)), hashesOf(tree.ConsistencyProof(proved, size))
		for claimed := range uint64(size + 2) {
			for what, err := range map[string]error{
				"the number":  c.CheckInclusion(claimed, leaf(proved), inclusion),
				"the leaf":    c.CheckInclusion(proved, leaf(claimed), inclusion),
				"the earlier": c.CheckConsistency(checkpointOf(claimed), consistency),
			} {
				if (err == nil) != (claimed == proved) {
					t.Errorf("the proof of %d, with %s of %d: %v", proved, what, claimed, err)
				}
			}
		}
		foreign, rewritten := checkpointOf(proved), checkpointOf(proved)
		foreign.Origin = "cadastre/other"
		rewritten.Root[0]++
		if c.CheckConsistency(foreign, consistency) == nil || c.CheckConsistency(rewritten, consistency) == nil {
			t.Errorf("the proof of %d passes for another history", proved)
		}
	}
	endless := Checkpoint{c.Origin, math.MaxInt64, c.Root}
	if endless.CheckInclusion(1, leaf(1), []Hash{{}}) == nil || endless.CheckConsistency(c, []Hash{{}}) == nil {
		t.Error("a proof passes for a checkpoint of an impossible size")
	}
}
