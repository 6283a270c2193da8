package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
)

// Format is the newest version of the layout, and of all that is stored in it.
// A directory stays at 1 until an entry or a snapshot of a later format reaches it.
const Format = 2

// An Identity is what a node remembers about itself, outside Raft.
type Identity struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster,omitempty"`
	ID      string `json:"id,omitempty"`
	// Instance tells this directory from any other that has had the same id.
	Instance string `json:"instance,omitempty"`
	// Raft is the address last advertised, and Moves counts its changes.
	Raft  string `json:"raft,omitempty"`
	Moves int    `json:"moves,omitempty"`
	// Founding asks the next start to make a cluster of one around the state.
	Founding bool `json:"founding,omitempty"`
	// Unfinished names an offline command that began here and has not ended.
	Unfinished string `json:"unfinished,omitempty"`
	// Checksum covers the other fields. Save sets it.
	Checksum uint32 `json:"checksum"`
}

func (i Identity) sealed() Identity {
	i.Checksum = 0
	i.Checksum = crc32.ChecksumIEEE(mustJSON(i))
	return i
}

// peers is what a node needs to ask for help when all else is unreadable.
type peers struct {
	Identity Identity `json:"identity"`
	Others   []string `json:"others"` // the other members, as Raft addresses them
	Checksum uint32   `json:"checksum"`
}

func (p peers) sealed() peers {
	p.Checksum = 0
	p.Checksum = crc32.ChecksumIEEE(mustJSON(p))
	return p
}

func mustJSON(plainFields any) []byte {
	text, err := json.Marshal(plainFields)
	if err != nil {
		panic(err)
	}
	return text
}

func indented(plainFields any) []byte {
	var text bytes.Buffer
	if err := json.Indent(&text, mustJSON(plainFields), "", "  "); err != nil {
		panic(err)
	}
	return append(text.Bytes(), '\n')
}

// readIdentity falls back on the copy that a node with peers keeps.
func (d *Dir) readIdentity() error {
	var spare peers
	if text, err := d.read(peersFile); err != nil || json.Unmarshal(text, &spare) != nil || spare.Checksum != spare.sealed().Checksum {
		spare = peers{}
	}
	text, err := d.read(identityFile)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	sound := json.Unmarshal(text, &d.Identity) == nil && d.Identity == d.Identity.sealed()
	if !sound && spare.Others != nil {
		d.Identity, sound = spare.Identity, true
	}
	switch {
	// The version is judged first: a newer format may give other fields new types.
	case d.Identity.Format > Format:
		return fmt.Errorf("%s has data format %d and this build reads up to %d: run a newer cadastre", d.Path, d.Identity.Format, Format)
	case !sound && !missing:
		return d.Damaged(identityFile + " fails its checksum")
	case staysMember(spare.Identity, d.Identity):
		d.others = spare.Others
	}
	return nil
}

func staysMember(before, after Identity) bool {
	return before.Instance == after.Instance && !after.Founding && after.Unfinished == ""
}

// Save replaces the identity, durably.
func (d *Dir) Save(identity Identity) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.save(identity)
}

func (d *Dir) save(identity Identity) error {
	identity.Format = max(identity.Format, 1)
	if identity = identity.sealed(); identity == d.Identity {
		return nil
	}
	if !staysMember(d.Identity, identity) {
		d.others = nil
		if err := d.SaveDivergence(""); err != nil { // it has no cluster to differ from
			return err
		}
	}
	// The copy goes first, so that it never brings back an older self.
	if err := errors.Join(d.savePeers(identity), d.replace(identityFile, indented(identity))); err != nil {
		return err
	}
	d.Identity = identity
	return nil
}

// Format returns the version of what the directory holds.
func (d *Dir) Format() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return max(d.Identity.Format, 1)
}

// RaiseFormat shuts out the builds that know only an earlier format.
func (d *Dir) RaiseFormat(format int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if format <= max(d.Identity.Format, 1) {
		return nil
	}
	identity := d.Identity
	identity.Format = format
	return d.save(identity)
}

// Peers returns the other members that were last saved. It must not be changed.
func (d *Dir) Peers() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.others
}

// SavePeers notes the other members, durably.
func (d *Dir) SavePeers(others []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.others
	if slices.Equal(others, before) {
		return nil
	}
	d.others = others
	err := d.savePeers(d.Identity)
	if err != nil {
		d.others = before
	}
	return err
}

func (d *Dir) savePeers(identity Identity) error {
	if len(d.others) > 0 {
		return d.replace(peersFile, d.peersText(identity))
	}
	return d.remove(peersFile)
}

func (d *Dir) peersText(identity Identity) []byte {
	return indented(peers{Identity: identity, Others: d.others}.sealed())
}

// Rewrite writes again those of the directory's own small files that differ
// from what it holds in memory, and returns their names.
func (d *Dir) Rewrite() (names []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	wanted := map[string][]byte{identityFile: indented(d.Identity)}
	if d.current != "" {
		wanted[pointerFile] = []byte(d.current)
	}
	if len(d.others) > 0 {
		wanted[peersFile] = d.peersText(d.Identity)
	}
	for name, content := range wanted {
		if stored, _ := d.read(name); !bytes.Equal(stored, content) { // what cannot be read differs
			names, err = append(names, name), errors.Join(err, d.replace(name, content))
		}
	}
	return names, err
}
