package snapshots

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"path/filepath"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/scrub"
)

// An archive is a flat directory as one stream, whose size is known beforehand:
//
//	version(1) count(4)
//	count times: nameLength(2) size(8) name content checksum(4)
//
// The checksum is the CRC-32C of all that precedes it, the other checksums aside.
// It covers the way between two nodes. Against damage that a file had before, or
// gets on the other disk, each end also reads it by the file's own checksums.
//
// The version is the format of the sender's data directory.
const (
	archiveHeaderBytes = 1 + 4
	fileOverheadBytes  = 2 + 8 + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type archiveHeader struct {
	Version uint8
	Count   uint32
}

type fileHeader struct {
	NameLength uint16
	Size       int64
}

type archive struct {
	files vfs.FS
	dir   string
	names []string
	sizes []int64
	size  int64
}

func measure(files vfs.FS, dir string) (*archive, error) {
	names, err := files.List(dir)
	if err != nil {
		return nil, err
	}
	a := &archive{files: files, dir: dir, names: names, size: archiveHeaderBytes}
	for _, name := range names {
		info, err := files.Stat(files.PathJoin(dir, name))
		if err != nil {
			return nil, err
		}
		a.sizes = append(a.sizes, info.Size())
		a.size += fileOverheadBytes + int64(len(name)) + info.Size()
	}
	return a, nil
}

func (a *archive) pack(stream io.Writer, version int) error {
	sum := crc32.New(castagnoli)
	to := io.MultiWriter(stream, sum)
	if err := binary.Write(to, binary.BigEndian, archiveHeader{uint8(version), uint32(len(a.names))}); err != nil {
		return err
	}
	for i, name := range a.names {
		header, err := binary.Append(nil, binary.BigEndian, fileHeader{uint16(len(name)), a.sizes[i]})
		if err != nil {
			return err
		}
		path := a.files.PathJoin(a.dir, name)
		if err := scrub.File(a.files, path, scrub.Unpaced); err != nil {
			return err
		}
		file, err := a.files.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(to, io.MultiReader(bytes.NewReader(append(header, name...)), io.LimitReader(file, a.sizes[i])))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		if _, err := stream.Write(sum.Sum(nil)); err != nil {
			return err
		}
	}
	return nil
}

// unpack writes and syncs each file of an archive in dir, in constant memory.
// It returns the archive's version.
func unpack(stream io.Reader, files vfs.FS, dir string) (int, error) {
	sum := crc32.New(castagnoli)
	var header archiveHeader
	if err := binary.Read(io.TeeReader(stream, sum), binary.BigEndian, &header); err != nil {
		return 0, err
	}
	if header.Version > datadir.Format {
		return 0, fmt.Errorf("it has format %d and this build reads up to %d: run a newer cadastre", header.Version, datadir.Format)
	}
	return int(header.Version), unpackFiles(stream, sum, header.Count, files, dir)
}

func unpackFiles(stream io.Reader, sum hash.Hash32, count uint32, files vfs.FS, dir string) error {
	from := io.TeeReader(stream, sum)
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for range count {
		name, err := unpackFile(from, files, dir)
		if err != nil {
			return err
		}
		computed, stated := sum.Sum32(), uint32(0)
		if err := binary.Read(stream, binary.BigEndian, &stated); err != nil {
			return err
		}
		if stated != computed {
			return fmt.Errorf("the file %q fails its checksum", name)
		}
		if err := scrub.File(files, files.PathJoin(dir, name), scrub.Unpaced); err != nil {
			return err
		}
	}
	if extra, err := io.Copy(io.Discard, from); err != nil || extra > 0 {
		return errors.Join(err, errors.New("it goes on past its last file"))
	}
	return nil
}

func unpackFile(from io.Reader, files vfs.FS, dir string) (string, error) {
	var header fileHeader
	if err := binary.Read(from, binary.BigEndian, &header); err != nil {
		return "", err
	}
	text := make([]byte, header.NameLength)
	if _, err := io.ReadFull(from, text); err != nil {
		return "", err
	}
	name := string(text)
	if !filepath.IsLocal(name) || name != filepath.Base(name) || header.Size < 0 {
		return "", errors.New("the header of a file is damaged")
	}
	file, err := files.Create(files.PathJoin(dir, name))
	if err != nil {
		return "", err
	}
	// Syncing as it goes keeps the last sync short, and the sender from timing out.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	_, err = io.CopyN(file, from, header.Size)
	return name, errors.Join(err, file.Sync(), file.Close())
}
