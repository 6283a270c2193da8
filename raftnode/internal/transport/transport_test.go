package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

var key = bytes.Repeat([]byte{1}, 32)

type peer struct {
	*Port
	calls     *Calls
	raft      *Raft
	standing  atomic.Pointer[Standing]
	withdrawn atomic.Bool
	deaths    atomic.Int32
	snapshot  uint64 // of term 3, with an empty log after it
}

func (p *peer) Standing() Standing {
	if standing := p.standing.Load(); standing != nil {
		return *standing
	}
	return Standing{}
}

func (p *peer) Withdrawn() bool { return p.withdrawn.Load() }

func (p *peer) Covering(entry uint64) (uint64, uint64, bool) {
	return p.snapshot, 3, p.snapshot > 0 && entry <= p.snapshot
}

func (p *peer) lead(term uint64, follower *peer) {
	p.standing.Store(&Standing{State: raft.Leader, Term: term, Servers: []raft.Server{{ID: raft.ServerID(follower.self.ID), Address: follower.self.Address()}}})
}

func (p *peer) Install(_ *raft.InstallSnapshotRequest, install func() raft.RPCResponse) raft.RPCResponse {
	return install()
}

func startPeer(t *testing.T, id, cluster string, key []byte, moves int) *peer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := new(peer)
	self := Member{ID: id, Instance: "instance of " + id, Raft: listener.Addr().String(), Moves: moves}
	if p.Port, err = Open(listener, Keys{Current: key}, cluster, self, slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
	p.raft = p.Raft(p, hclog.NewNullLogger())
	p.calls = p.Calls()
	p.calls.Serve(map[string]Handler{
		"echo": func(_ context.Context, question []byte) []byte { return question },
		"die": func(context.Context, []byte) []byte {
			p.deaths.Add(1)
			panic(http.ErrAbortHandler)
		},
	}, map[string]Download{"fail": failAfterEcho})
	t.Cleanup(func() { p.Close() })
	return p
}

func startPair(t *testing.T) (a, b *peer) {
	return startPeer(t, "a", "ours", key, 1), startPeer(t, "b", "ours", key, 1)
}

func isUnreached(err error) bool {
	_, unreached := errors.AsType[*UnreachedError](err)
	return unreached
}

func TestStrangersAreRefusedWithTheReason(t *testing.T) {
	a, b := startPair(t)
	replaced := b.self
	replaced.Instance = "an earlier b"
	for reason, to := range map[string]Member{
		"different secret":          startPeer(t, "c", "ours", bytes.Repeat([]byte{2}, 32), 1).self,
		"belongs to cluster theirs": startPeer(t, "d", "theirs", key, 1).self,
		"belongs to another node":   replaced,
	} {
		if _, err := a.calls.Ask(t.Context(), to, "echo", nil); !isUnreached(err) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestCallerWithoutTheCertificateIsRefused(t *testing.T) {
	a, b := startPair(t)
	a.keys.Load().current().certificate.Certificate = nil
	if _, err := a.calls.Ask(t.Context(), b.self, "echo", nil); !isUnreached(err) {
		t.Fatalf("got %v", err)
	}
}

func TestSilentCallerDelaysNobody(t *testing.T) {
	a, b := startPair(t)
	for range 3 { // one after another, they would outlast the greeting of a
		silent, err := net.Dial("tcp", b.self.Raft)
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
	}
	if answer, err := a.calls.Ask(t.Context(), b.self, "echo", []byte("hello")); string(answer) != "hello" {
		t.Fatalf("got %q, %v", answer, err)
	}
}

func TestLostAnswerIsNotTakenForAnUnsentCall(t *testing.T) {
	a, b := startPair(t)
	if _, err := a.calls.Ask(t.Context(), b.self, "echo", nil); err != nil { // leaves a pooled connection
		t.Fatal(err)
	}
	if _, err := a.calls.Ask(t.Context(), b.self, "die", []byte("x")); err == nil || isUnreached(err) || b.deaths.Load() != 1 {
		t.Errorf("a call that ran %d times: %v", b.deaths.Load(), err)
	}
	b.Close()
	if _, err := a.calls.Ask(t.Context(), b.self, "echo", nil); !isUnreached(err) {
		t.Errorf("a call to a closed port: %v", err)
	}
}

func TestAQueryIsRepeatedUntilItFailsOnANewConnection(t *testing.T) {
	a, b := startPair(t)
	if _, err := a.calls.Query(t.Context(), b.self, "echo", nil); err != nil { // leaves a pooled connection
		t.Fatal(err)
	}
	if _, err := a.calls.Query(t.Context(), b.self, "die", []byte("x")); err == nil || isUnreached(err) || b.deaths.Load() != 2 {
		t.Errorf("a query that ran %d times: %v", b.deaths.Load(), err)
	}
}

func TestPeerIsFoundWhereItLastCalledFrom(t *testing.T) {
	a, b := startPair(t)
	b.Close()
	moved := startPeer(t, "b", "ours", key, 2)
	if _, err := moved.calls.Ask(t.Context(), a.self, "echo", nil); err != nil {
		t.Fatal(err)
	}
	if _, err := a.calls.Ask(t.Context(), b.self, "echo", nil); err != nil {
		t.Fatal(err)
	}
}

func TestMemberSurvivesItsAddress(t *testing.T) {
	member := Member{ID: "nœud", Instance: "i", Raft: "[::1]:7401", HTTP: "https://a/b?c&d", Moves: 2, Format: 3, Joining: true}
	if got := MemberAt(member.Address() + "&later=field"); got != member {
		t.Fatalf("got %+v", got)
	}
}

func TestRaftGetsPreVoteAndNoPipeline(t *testing.T) {
	a, b := startPair(t)
	var transport raft.Transport = a.raft
	_, preVotes := transport.(raft.WithPreVote)
	_, closes := transport.(raft.WithClose)
	_, err := transport.AppendEntriesPipeline("b", b.self.Address())
	if !preVotes || closes || !errors.Is(err, raft.ErrPipelineReplicationNotSupported) || transport.LocalAddr() != a.self.Address() {
		t.Fatalf("pre-vote %v, close %v, pipeline %v, address %s", preVotes, closes, err, transport.LocalAddr())
	}
}

func TestAppendIsCappedInBytesAndCommitsOnlyWhatItCarries(t *testing.T) {
	a, b := startPair(t)
	a.lead(1, b)
	message := &raft.AppendEntriesRequest{Term: 1, PrevLogEntry: 10, LeaderCommitIndex: 50}
	for i := range uint64(8) {
		message.Entries = append(message.Entries, &raft.Log{Index: 11 + i, Data: make([]byte, maxAppendBytes/2)})
	}
	arrived := make(chan *raft.AppendEntriesRequest, 1)
	go func() {
		rpc := <-b.raft.Consumer()
		arrived <- rpc.Command.(*raft.AppendEntriesRequest)
		rpc.Respond(&raft.AppendEntriesResponse{Success: true}, nil)
	}()
	if err := a.raft.AppendEntries("b", b.self.Address(), message, new(raft.AppendEntriesResponse)); err != nil {
		t.Fatal(err)
	}
	got := <-arrived
	matched, live := a.raft.Matched("b", time.Hour)
	if len(got.Entries) != 2 || len(message.Entries) != 2 || got.LeaderCommitIndex != 12 || matched != 12 || !live {
		t.Fatalf("%d entries arrived, %d count as sent, commit %d, matched %d", len(got.Entries), len(message.Entries), got.LeaderCommitIndex, matched)
	}
}

type closeNotice struct {
	io.Reader
	closed chan struct{}
}

func (c closeNotice) Close() error {
	close(c.closed)
	return nil
}

func TestDeadPeerCostsOneCheckpoint(t *testing.T) {
	a, b := startPair(t)
	b.Close()
	a.lead(0, b)
	checkpoint := closeNotice{strings.NewReader("x"), make(chan struct{})}
	go func() {
		<-checkpoint.closed
		a.standing.Store(nil)
	}()
	err := a.raft.InstallSnapshot("b", b.self.Address(), &raft.InstallSnapshotRequest{Size: 1}, new(raft.InstallSnapshotResponse), checkpoint)
	if err == nil || a.standing.Load() != nil {
		t.Fatalf("Raft was free to try again while the peer was dead: %v", err)
	}
}

func TestStalledStreamEnds(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	sender := &idleConn{Conn: near, idle: time.Millisecond}
	if err := sender.SetDeadline(time.Now().Add(48 * time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := sender.Write([]byte("x")); err == nil {
		t.Error("a write that nobody reads succeeded")
	}
	receiver := &idleConn{Conn: near, idle: time.Millisecond}
	if _, err := receiver.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a read with no deadline: %v", err)
	}
}
