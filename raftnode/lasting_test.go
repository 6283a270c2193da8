package raftnode

import (
	"bytes"
	"testing"
)

// The sealed keys are those of a real rotation, which every later version must open.
func TestTheKeysThatARotationSealedStayTheFirstSecretsOwn(t *testing.T) {
	const sealed = "6laglSb1AdyCO2rKhskfzPSc5Pi/0ibU1Bw7nNbX6n6ID+yNEwJs3rGDjXkuKpZfDJjgWG3adOne8R+1HcJuT2PXMWku1ttK4ni46ae33Cjyw6OyOR1lGfJg5NLNK5I3hw/FW3ZLUQNdJ/uHE43GzeEbCCDjCiKzNwRgrQ=="
	first, next := Secret{new("the secret of the sample before its rotation")}, Secret{new("the secret of the sample after its rotation")}
	keys, err := unseal(sealed, next)
	if err != nil {
		t.Fatal(err)
	}
	for purpose, want := range map[string][]byte{
		"request fingerprints": first.Derive("request fingerprints"),
		"candybox codes":       first.Derive("candybox codes"),
		"logins":               derive(first.Derive("lasting keys"), "logins"),
	} {
		if !bytes.Equal(keys.key(purpose), want) {
			t.Errorf("the key for %s has changed", purpose)
		}
	}
	if _, err := unseal(sealed, first); err == nil {
		t.Error("the old secret opens the keys")
	}
}
