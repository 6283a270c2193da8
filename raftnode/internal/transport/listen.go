package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

// A Caller is a member of a cluster that expects another member at this address.
type Caller struct {
	Member
	Cluster string
	Seeks   string // the id of that other member; empty if the caller's build does not tell
}

// AwaitCaller listens, until the context ends, for a node that holds one of the keys.
// It refuses that node, and leaves the listener open.
func AwaitCaller(ctx context.Context, listener *net.TCPListener, keys Keys) (*Caller, error) {
	ring, err := newKeyring(keys, new(keyring))
	if err != nil {
		return nil, err
	}
	ctx, found := context.WithCancel(ctx)
	defer found()
	var greeters sync.WaitGroup
	greeters.Go(func() {
		<-ctx.Done()
		err = listener.SetDeadline(time.Now())
	})
	callers := make(chan *Caller, 1)
	for tried := 0; tried < maxHandshakes; tried++ {
		raw, err := listener.Accept()
		if err != nil {
			break
		}
		greeters.Go(func() {
			defer raw.Close()
			defer context.AfterFunc(ctx, func() { raw.Close() })()
			conn := tls.Server(raw, ring.server(func(*peerKey) {}))
			var hello greeting
			if receive(conn, &hello) != nil || hello.To == "" {
				return // it seeks nobody in particular
			}
			_ = send(conn, "the node at this address has lost its data, and is about to join again")
			select {
			case callers <- &Caller{hello.From, hello.Cluster, hello.ToID}:
				found()
			default:
			}
		})
	}
	greeters.Wait()
	close(callers)
	return <-callers, errors.Join(err, listener.SetDeadline(time.Time{}))
}
