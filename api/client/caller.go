package client

import (
	"context"
	"sync/atomic"
)

// A caller is who a client acts as. Clients whose callers are equal share a socket.
type caller struct {
	firstToken string
	renewal    *renewal // nil if the token is never renewed
}

type renewal struct {
	fetch  func(context.Context) (string, error)
	busy   chan struct{} // full while fetch runs
	latest atomic.Pointer[string]
}

func newCaller(token string, renew func(context.Context) (string, error)) caller {
	if renew == nil {
		return caller{firstToken: token}
	}
	r := &renewal{fetch: renew, busy: make(chan struct{}, 1)}
	r.latest.Store(&token)
	return caller{token, r}
}

func (c caller) token() string {
	if c.renewal == nil {
		return c.firstToken
	}
	return *c.renewal.latest.Load()
}

// replace renews a token once, however many calls it was refused for.
func (r *renewal) replace(ctx context.Context, refused string) error {
	select {
	case r.busy <- struct{}{}:
		defer func() { <-r.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if *r.latest.Load() != refused {
		return nil
	}
	token, err := r.fetch(ctx)
	if err == nil {
		r.latest.Store(&token)
	}
	return err
}
