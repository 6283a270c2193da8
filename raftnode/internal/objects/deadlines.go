package objects

import (
	"context"

	"example.com/cadastre/projections"
)

// maxStuck bounds the threads that a mount which hangs can hold.
const maxStuck = 64

// A leavable is a store whose calls cannot be interrupted. It leaves a call behind when the context ends.
type leavable struct {
	store   projections.ObjectStore
	running chan struct{}
}

func withDeadlines(store projections.ObjectStore) leavable {
	return leavable{store, make(chan struct{}, maxStuck)}
}

func within[T any](ctx context.Context, l leavable, call func() (T, error)) (none T, _ error) {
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
		return none, ctx.Err()
	}
}

func (l leavable) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	return within(ctx, l, func() ([]byte, error) { return l.store.Get(ctx, name, offset, length) })
}

func (l leavable) List(ctx context.Context, prefix string) ([]string, error) {
	return within(ctx, l, func() ([]string, error) { return l.store.List(ctx, prefix) })
}

func (l leavable) Put(ctx context.Context, name string, content []byte) error {
	_, err := within(ctx, l, func() (any, error) { return nil, l.store.Put(ctx, name, content) })
	return err
}

func (l leavable) Delete(ctx context.Context, name string) error {
	_, err := within(ctx, l, func() (any, error) { return nil, l.store.Delete(ctx, name) })
	return err
}
