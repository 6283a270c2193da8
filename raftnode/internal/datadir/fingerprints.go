package datadir

import (
	"fmt"
	"hash/crc32"
	"strings"
)

const fingerprintsFile = "signed-with"

func fingerprintsText(fingerprints []string) string {
	list := strings.Join(fingerprints, " ")
	return fmt.Sprintf("%s\n%08x\n", list, crc32.ChecksumIEEE([]byte(list)))
}

// Fingerprints returns those of the secrets that the node has signed with, the oldest
// first. They only catch an operator's mistakes, so a file that is missing or damaged holds none.
func (d *Dir) Fingerprints() []string {
	text, _ := d.read(fingerprintsFile)
	list, _, _ := strings.Cut(string(text), "\n")
	if fingerprints := strings.Fields(list); fingerprintsText(fingerprints) == string(text) {
		return fingerprints
	}
	return nil
}

// SaveFingerprints replaces them, durably.
func (d *Dir) SaveFingerprints(fingerprints []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.replace(fingerprintsFile, []byte(fingerprintsText(fingerprints)))
}
