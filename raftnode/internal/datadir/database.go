package datadir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/record"

	"example.com/cadastre/raftnode/internal/scrub"
)

// checkDatabase finds the damage that Pebble would pass over when it opens path.
// Pebble takes a bad record for the end of its manifest, and does not miss a
// journal that is gone. It would then replay newer journals over the hole, and
// delete the tables that it no longer knows. Where each write is synced, a
// journal cannot have a hole either, even after a power cut.
func (d *Dir) checkDatabase(path string, synced bool) error {
	names, err := d.FS.List(path)
	if err != nil {
		return err
	}
	journals := map[uint64]bool{}
	var newest uint64
	for _, name := range names {
		if number, err := strconv.ParseUint(strings.TrimSuffix(name, ".log"), 10, 64); err == nil {
			journals[number], newest = true, max(newest, number)
		}
	}
	if len(journals) == 0 {
		return nil
	}
	database, err := pebble.Peek(path, d.FS)
	if err != nil {
		return d.Damaged(err.Error())
	}
	if !database.Exists {
		return d.Damaged(path + " has lost the marker that names its manifest")
	}
	needed, err := d.oldestNeededJournal(database.ManifestFilename)
	if err != nil {
		return d.Damaged(err.Error())
	}
	// A manifest names a journal before that is created, but before any later one too.
	if !journals[needed] && newest > needed {
		return d.Damaged(fmt.Sprintf("%s has a bad record, or the file %06d.log is missing", database.ManifestFilename, needed))
	}
	err = scrub.File(d.FS, database.ManifestFilename, scrub.Unpaced)
	for number := range journals {
		if synced && number >= needed && err == nil {
			err = scrub.File(d.FS, d.FS.PathJoin(path, fmt.Sprintf("%06d.log", number)), scrub.Unpaced)
		}
	}
	if scrub.IsDamage(err) {
		return d.Damaged(err.Error())
	}
	return err
}

// A manifest's record opens with these fields, either of which may be absent.
const (
	comparerTag = 1 // a length and a name
	journalTag  = 2 // the number of the oldest journal that has not been flushed
)

func (d *Dir) oldestNeededJournal(manifest string) (needed uint64, err error) {
	file, err := d.FS.Open(manifest)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for records := record.NewReader(file, 0); ; {
		var edit []byte
		next, err := records.Next()
		if err == nil {
			edit, err = io.ReadAll(next)
		}
		if errors.Is(err, io.EOF) || record.IsInvalidRecord(err) {
			return needed, nil // a power cut may tear the last record
		}
		if err != nil {
			return 0, err
		}
		if len(edit) > 1 && edit[0] == comparerTag {
			edit = edit[min(len(edit), 2+int(edit[1])):] // the name is under 128 bytes
		}
		if len(edit) > 1 && edit[0] == journalTag {
			needed, _ = binary.Uvarint(edit[1:])
		}
	}
}

// A Damage is why a directory cannot be used as it is.
type Damage struct {
	Path, How string
	hasPeers  bool
}

func (d *Damage) Error() string {
	if d.hasPeers {
		return fmt.Sprintf("%s is damaged: %s. Start the node, and it repairs itself from a sound peer; if none is left, restore a backup", d.Path, d.How)
	}
	return fmt.Sprintf("%s is damaged: %s. Empty the directory and join the cluster again; if no other node is left, restore a backup", d.Path, d.How)
}

// Damaged returns a *Damage.
func (d *Dir) Damaged(how string) error {
	return &Damage{d.Path, strings.ReplaceAll(how, "\n", "; "), len(d.Peers()) > 0}
}

// OnDiskPanic, when deferred, hands fatal a failure of the disk that Pebble has
// raised as a panic: one from an unsynced write, or from starting a new journal.
func OnDiskPanic(fatal func(error)) {
	raised := recover()
	if raised == nil {
		return
	}
	if err, _ := raised.(error); errors.As(err, new(syscall.Errno)) {
		fatal(err)
	}
	panic(raised)
}

// DiskBytes is the room that a database's tables and journals take. Pebble's own sum also has
// counts of files that come and go, which can fall below zero and wrap.
func DiskBytes(db *pebble.DB) uint64 {
	m := db.Metrics()
	bytes := m.WAL.PhysicalSize + m.WAL.ObsoletePhysicalSize + m.Table.ZombieSize
	for _, level := range m.Levels {
		bytes += uint64(level.Size)
	}
	return bytes
}
