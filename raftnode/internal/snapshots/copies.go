package snapshots

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"example.com/cadastre/raftnode/internal/datadir"
)

// A copy is a snapshot that a node asks a peer for, outside Raft: a label in
// JSON, and right after it the archive.
type label struct {
	Position RaftPosition
	Size     int64
}

// SendCopy writes a copy of the state as it is now.
func (s *Store) SendCopy(to io.Writer) error {
	position, size, archive, err := s.openCheckpoint()
	if err != nil {
		return err
	}
	defer archive.Close()
	text, err := json.Marshal(label{position, size})
	if err == nil {
		_, err = to.Write(text)
	}
	if err == nil {
		_, err = io.Copy(to, archive)
	}
	return err
}

// ReceiveCopy unpacks, checks and syncs a copy, if that leaves so much room on the disk.
func ReceiveCopy(dir *datadir.Dir, from io.Reader, spareBytes uint64, logger *slog.Logger) (Received, error) {
	var l label
	decoder := json.NewDecoder(from)
	if err := decoder.Decode(&l); err != nil {
		return Received{}, err
	}
	if free, known := dir.FreeBytes(); known && free < uint64(l.Size)+spareBytes {
		return Received{}, fmt.Errorf("it takes %d MiB, and the disk here has no room for that", l.Size>>20)
	}
	k := &sink{store: New(dir, nil, logger), dir: dir.NewState(), position: l.Position}
	if _, err := io.CopyN(k, io.MultiReader(decoder.Buffered(), from), l.Size); err != nil {
		return Received{}, errors.Join(err, k.Cancel())
	}
	return k.finish()
}
