package snapshots

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"

	"github.com/cockroachdb/pebble/vfs"
)

// An archive is a flat directory as one stream, whose size is known beforehand:
//
//	version(1) count(4)
//	count times: nameLength(2) size(8) name content checksum(4)
//
// The checksum is the CRC-32C of all that precedes it, the other checksums aside.
const (
	archiveVersion     = 1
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

func (a *archive) pack(stream io.Writer) error {
	sum := crc32.New(castagnoli)
	to := io.MultiWriter(stream, sum)
	if err := binary.Write(to, binary.BigEndian, archiveHeader{archiveVersion, uint32(len(a.names))}); err != nil {
		return err
	}
	for i, name := range a.names {
		header, err := binary.Append(nil, binary.BigEndian, fileHeader{uint16(len(name)), a.sizes[i]})
		if err != nil {
			return err
		}
		file, err := a.files.Open(a.files.PathJoin(a.dir, name))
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
func unpack(stream io.Reader, files vfs.FS, dir string) error {
	sum := crc32.New(castagnoli)
	from := io.TeeReader(stream, sum)
	var header archiveHeader
	if err := binary.Read(from, binary.BigEndian, &header); err != nil {
		return err
	}
	if header.Version != archiveVersion {
		return fmt.Errorf("it has format %d and this build reads %d: run a newer cadastre", header.Version, archiveVersion)
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for range header.Count {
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
