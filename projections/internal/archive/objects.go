package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/maypok86/otter/v2"

	"example.com/cadastre/eventlog/world"
)

// Objects is an object store. Package projections documents it.
type Objects interface {
	Get(ctx context.Context, name string, offset, length int64) ([]byte, error)
	Put(ctx context.Context, name string, content []byte) error
	List(ctx context.Context, prefix string) ([]string, error)
	Delete(ctx context.Context, name string) error
}

const (
	// readTimeout bounds a request for which a caller waits, and bulkTimeout any other.
	readTimeout = 5 * time.Second
	bulkTimeout = time.Minute
	smallBytes  = 1 << 20 // a read of more counts as bulk
	toTheEnd    = -1      // as a length

	cacheBytes = 64 << 20
)

// objects gives each request a deadline, and each failure words that name the object.
type objects struct {
	store Objects // nil without an archive
	cache *otter.Cache[cacheKey, cached]
}

type cacheKey struct {
	object string
	part   int
}

type cached struct {
	value any
	bytes int
}

func newObjects(store Objects) objects {
	weigh := func(key cacheKey, c cached) uint32 { return uint32(len(key.object) + c.bytes + 128) }
	return objects{store, otter.Must(&otter.Options[cacheKey, cached]{MaximumWeight: cacheBytes, Weigher: weigh})}
}

// remember returns what load gave for a key before, or calls it. What it gives must not be changed.
func remember[T any](o objects, key cacheKey, load func() (_ T, bytes int, _ error)) (T, error) {
	if held, found := o.cache.GetIfPresent(key); found {
		return held.value.(T), nil
	}
	value, bytes, err := load()
	if err == nil {
		o.cache.Set(key, cached{value, bytes})
	}
	return value, err
}

// A missing is the refusal for an object that the store does not have.
type missing struct{ error }

func (m missing) Unwrap() error { return m.error }

func isMissing(err error) bool { return errors.As(err, new(missing)) }

func lacks(name string) error {
	return missing{world.Reject(world.Unavailable, "the archive lacks the object %s", name)}
}

func altered(name, format string, args ...any) error {
	return world.Reject(world.Unavailable, "the object %s in the archive has been altered: %s", name, fmt.Sprintf(format, args...))
}

var errNoArchive = world.Reject(world.Unavailable, "this needs events that are only in the archive, and the node was started without --archive")

func (o objects) ask(ctx context.Context, timeout time.Duration, verb, name string, request func(context.Context) error) error {
	if o.store == nil {
		return errNoArchive
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := request(bounded); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case verb == "read" && errors.Is(err, fs.ErrNotExist):
		return lacks(name)
	default: // The cause is not wrapped, or the node could take an error of the archive's disk for one of its own.
		return world.Reject(world.Unavailable, "cannot %s %s in the archive: %.300v", verb, name, err)
	}
}

func (o objects) get(ctx context.Context, name string, offset, length int64) (content []byte, err error) {
	timeout := readTimeout
	if length == toTheEnd || length > smallBytes {
		timeout = bulkTimeout
	}
	err = o.ask(ctx, timeout, "read", name, func(ctx context.Context) (err error) {
		content, err = o.store.Get(ctx, name, offset, length)
		return err
	})
	if err == nil && length != toTheEnd && int64(len(content)) != length {
		err = altered(name, "it is cut short")
	}
	return content, err
}

func (o objects) put(ctx context.Context, name string, content []byte) error {
	return o.ask(ctx, bulkTimeout, "write", name, func(ctx context.Context) error { return o.store.Put(ctx, name, content) })
}

func (o objects) putAndCompare(ctx context.Context, name string, content []byte) error {
	if err := o.put(ctx, name, content); err != nil {
		return err
	}
	stored, err := o.get(ctx, name, 0, int64(len(content)))
	if err == nil && !bytes.Equal(stored, content) {
		err = altered(name, "it is not what was just written")
	}
	return err
}

// list returns the names under a prefix, in order.
func (o objects) list(ctx context.Context, timeout time.Duration, prefix string) (names []string, err error) {
	err = o.ask(ctx, timeout, "list", "/"+prefix, func(ctx context.Context) (err error) {
		names, err = o.store.List(ctx, prefix)
		return err
	})
	return names, err
}

func (o objects) delete(ctx context.Context, names ...string) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		err = o.ask(ctx, bulkTimeout, "delete", names[i], func(ctx context.Context) error { return o.store.Delete(ctx, names[i]) })
	}
	return err
}
