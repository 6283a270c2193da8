package snapshots

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// A sink unpacks a peer's snapshot as it arrives. For a snapshot of this node's
// own state nothing is written, and it has nothing to do.
type sink struct {
	store    *Store
	dir      string
	position RaftPosition

	pipe     *io.PipeWriter
	unpacked chan error
	format   int // once it is unpacked
	bytes    int64
	reported time.Time
}

const progressInterval = 2 * time.Second

func (k *sink) ID() string { return k.dir }

func (k *sink) Write(data []byte) (int, error) {
	if k.pipe == nil {
		reader, writer := io.Pipe()
		k.pipe, k.unpacked, k.reported = writer, make(chan error, 1), time.Now()
		go func() {
			var err error
			k.format, err = unpack(reader, k.store.dir.FS, k.dir)
			if err != nil {
				err = fmt.Errorf("unpack the snapshot: %w", err)
			}
			reader.CloseWithError(err)
			k.unpacked <- err
		}()
	}
	if k.bytes += int64(len(data)); time.Since(k.reported) > progressInterval {
		k.reported = time.Now()
		k.store.logger.Info("still receiving the snapshot", "received_bytes", k.bytes)
	}
	return k.pipe.Write(data)
}

func (k *sink) Close() error {
	if k.pipe == nil {
		return nil
	}
	received, err := k.finish()
	if err == nil {
		k.store.received.Store(&received)
	}
	return err
}

func (k *sink) finish() (Received, error) {
	err := k.endStream()
	if err == nil {
		err = errors.Join(k.store.dir.Sync(k.dir), k.store.dir.Sync(k.store.dir.Path))
	}
	if err != nil {
		return Received{}, errors.Join(err, k.store.dir.FS.RemoveAll(k.dir))
	}
	return Received{k.dir, k.position, k.format}, nil
}

func (k *sink) Cancel() error {
	if k.pipe == nil {
		return nil
	}
	_ = k.endStream() // fails, for the stream is cut short
	return k.store.dir.FS.RemoveAll(k.dir)
}

func (k *sink) endStream() error {
	k.pipe.Close()
	k.pipe = nil
	return <-k.unpacked
}
