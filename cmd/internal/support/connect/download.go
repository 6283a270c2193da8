package connect

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/cadastre/api/client"
)

// Download is embedded by each command that saves a whole history.
type Download struct {
	Local bool `help:"Take what the node has, without asking the leader. This works when the quorum is lost."`
	Flags
}

// Open starts a download that holds every write acknowledged so far, unless --local is given.
func (d Download) Open(ctx context.Context, get func(*client.Client, context.Context, ...client.CallOption) (io.ReadCloser, error)) (io.ReadCloser, error) {
	cluster, err := d.Client()
	if err != nil {
		return nil, err
	}
	if d.Local {
		return get(cluster, ctx)
	}
	stream, err := get(cluster, ctx, client.Linearizable())
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code == client.ErrUnavailable && refusal.Status != 0 {
		err = fmt.Errorf("%w; --local takes what this node has", err)
	}
	return stream, err
}
