package objects

import (
	"context"
	"time"

	"example.com/cadastre/projections"
)

const (
	// maxStuck bounds the threads that a mount which hangs can hold.
	maxStuck = 64
	// A change is awaited for this long after its context has ended. So once a
	// node has stopped, it changes the directory no more, unless the mount hangs.
	changeGrace = 5 * time.Second
)

// A leavable is a store whose calls cannot be interrupted. It leaves a call behind when the context ends.
type leavable struct {
	store   projections.ObjectStore
	running chan struct{}
}

func withDeadlines(store projections.ObjectStore) leavable {
	return leavable{store, make(chan struct{}, maxStuck)}
}

func within[T any](ctx context.Context, l leavable, grace time.Duration, call func() (T, error)) (none T, _ error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	select {
	case l.running <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		<-l.running
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(grace):
	}
	return none, ctx.Err()
}

func (l leavable) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	return within(ctx, l, 0, func() ([]byte, error) { return l.store.Get(ctx, name, offset, length) })
}

func (l leavable) List(ctx context.Context, prefix string) ([]string, error) {
	return within(ctx, l, 0, func() ([]string, error) { return l.store.List(ctx, prefix) })
}

func (l leavable) Put(ctx context.Context, name string, content []byte) error {
	_, err := within(ctx, l, changeGrace, func() (any, error) { return nil, l.store.Put(ctx, name, content) })
	return err
}

func (l leavable) Delete(ctx context.Context, name string) error {
	_, err := within(ctx, l, changeGrace, func() (any, error) { return nil, l.store.Delete(ctx, name) })
	return err
}
