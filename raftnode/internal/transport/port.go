// Package transport connects the nodes of one cluster. One port carries Raft's
// own protocol and the calls that nodes make to each other, always under mutual
// TLS. It knows nothing of what they carry.
//
// After the handshake the dialler sends a greeting, and the other end answers
// with its reason for refusing, empty if it has none. Each is JSON after a
// length of two bytes.
package transport

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	greetingTimeout  = 3 * time.Second
	maxHandshakes    = 256
	rememberedPeers  = 256
	acceptRetryDelay = 50 * time.Millisecond
)

type protocol string

const (
	raftProtocol protocol = "raft"
	callProtocol protocol = "call"
)

type greeting struct {
	Protocol protocol
	Cluster  string
	From     Member
	To       string // an instance, or empty for whichever member listens there
	ToID     string // that instance's id, for a node that has forgotten it
	Keys     keyClaim
}

// A Port is a node's end of all its peer connections.
type Port struct {
	cluster  string
	self     Member
	keys     atomic.Pointer[keyring]
	logger   *slog.Logger
	listener net.Listener
	inboxes  map[protocol]*inbox

	// heard holds the addresses that peers gave for themselves, by instance.
	// Recording a move takes a quorum, which may take the node that moved.
	heard *lru.Cache[string, Member]

	complaints rate.Sometimes
	open       context.Context
	stop       context.CancelFunc
	closeRaft  func() error
	running    sync.WaitGroup
}

// Open takes over listener, and admits the members of one cluster who hold one of the keys.
func Open(listener net.Listener, keys Keys, cluster string, self Member, logger *slog.Logger) (*Port, error) {
	ring, err := newKeyring(keys, new(keyring))
	if err != nil {
		return nil, err
	}
	p := &Port{cluster: cluster, self: self, logger: logger, listener: listener}
	p.keys.Store(ring)
	p.complaints.Interval = 10 * time.Second
	p.heard, _ = lru.New[string, Member](rememberedPeers) // fails only on a size below 1
	p.open, p.stop = context.WithCancel(context.Background())
	p.inboxes = map[protocol]*inbox{raftProtocol: p.newInbox(), callProtocol: p.newInbox()}
	p.running.Go(p.accept)
	return p, nil
}

// Close stops listening and cuts every connection, made or accepted.
func (p *Port) Close() error {
	var err error
	if p.closeRaft != nil {
		err = p.closeRaft() // first, or it would log that Accept failed
	}
	p.stop()
	err = errors.Join(err, p.listener.Close())
	p.running.Wait()
	return err
}

// accept shakes hands outside its loop, so that a silent caller delays nobody.
func (p *Port) accept() {
	handshakes := make(chan struct{}, maxHandshakes)
	for p.open.Err() == nil {
		raw, err := p.listener.Accept()
		if err != nil {
			select {
			case <-time.After(acceptRetryDelay): // out of descriptors, perhaps
			case <-p.open.Done():
			}
			continue
		}
		select {
		case handshakes <- struct{}{}:
			p.running.Go(func() {
				defer func() { <-handshakes }()
				p.welcome(raw)
			})
		default:
			raw.Close()
		}
	}
}

func (p *Port) welcome(raw net.Conn) {
	owned := p.own(raw)
	conn := tls.Server(owned, p.keys.Load().server(owned.under))
	var hello greeting
	err := errors.Join(conn.SetDeadline(time.Now().Add(greetingTimeout)), receive(conn, &hello))
	if err == nil {
		refusal := p.judge(hello)
		if hello.Cluster == p.cluster {
			p.heard.Add(hello.From.Instance, p.Locate(hello.From))
		}
		if err = errors.Join(send(conn, refusal), conn.SetDeadline(time.Time{})); refusal != "" {
			err = errors.New(refusal)
		}
	}
	if err != nil {
		conn.Close()
		// A port check connects and leaves; that is no news.
		if !errors.Is(err, io.EOF) && p.open.Err() == nil {
			p.complaints.Do(func() { p.logger.Warn("refused a peer", "address", raw.RemoteAddr().String(), "error", err) })
		}
		return
	}
	p.inboxes[hello.Protocol].deliver(conn)
}

func (p *Port) judge(hello greeting) (refusal string) {
	switch {
	case hello.Cluster != p.cluster:
		return fmt.Sprintf("node %s belongs to cluster %s, not to cluster %s", p.self.ID, p.cluster, hello.Cluster)
	case hello.To != "" && hello.To != p.self.Instance:
		return fmt.Sprintf("this address now belongs to another node, %s", p.self.ID)
	case p.inboxes[hello.Protocol] == nil:
		return fmt.Sprintf("node %s does not speak %q", p.self.ID, hello.Protocol)
	}
	return judgeKeys(p.self.ID, p.keys.Load().claim(), hello.From.ID, hello.Keys)
}

// Locate returns m with the newest address known for it.
func (p *Port) Locate(m Member) Member {
	if heard, ok := p.heard.Get(m.Instance); ok && heard.Moves > m.Moves {
		m.Raft, m.Moves = heard.Raft, heard.Moves
	}
	return m
}

// Heard returns the members that have called, whomever they sought.
func (p *Port) Heard() []Member { return p.heard.Values() }

// An UnreachedError means that no connection was made, so nothing was sent.
type UnreachedError struct {
	Address string
	Cause   error
}

func (e *UnreachedError) Error() string {
	return fmt.Sprintf("cannot reach %s: %v", e.Address, e.Cause)
}

func (e *UnreachedError) Unwrap() error { return e.Cause }

func (p *Port) dial(ctx context.Context, to Member, speak protocol) (net.Conn, error) {
	to = p.Locate(to)
	deadline := time.Now().Add(greetingTimeout)
	raw, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, "tcp", to.Raft)
	if err != nil {
		return nil, &UnreachedError{to.Raft, err}
	}
	owned, keys := p.own(raw), p.keys.Load()
	conn := tls.Client(owned, keys.client(owned.under))
	var refusal string
	if err = conn.SetDeadline(deadline); err == nil {
		err = send(conn, greeting{speak, p.cluster, p.self, to.Instance, to.ID, keys.claim()})
	}
	if err == nil {
		err = errors.Join(receive(conn, &refusal), conn.SetDeadline(time.Time{}))
	}
	if untrusted := new(tls.CertificateVerificationError); errors.As(err, &untrusted) {
		refusal = "it holds a different secret"
	}
	if refusal != "" {
		err = errors.New(refusal)
	}
	if err != nil {
		conn.Close()
		return nil, &UnreachedError{to.Raft, err}
	}
	return conn, nil
}

func send(conn net.Conn, message any) error {
	text, err := json.Marshal(message)
	if err == nil {
		_, err = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(text))), text...))
	}
	return err
}

func receive(conn net.Conn, message any) error {
	var length uint16
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(conn, text); err != nil {
		return err
	}
	return json.Unmarshal(text, message)
}
