package members

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"example.com/cadastre/raftnode/internal/transport"
)

func openPort(t *testing.T, id string) (*transport.Port, transport.Member) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	self := transport.Member{ID: id, Instance: id, Raft: listener.Addr().String()}
	port, err := transport.Open(listener, transport.Keys{Current: bytes.Repeat([]byte{1}, 32)}, "cluster", self, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	return port, self
}

func TestOnlyANewcomerThatCannotBeReachedIsRefusedForGood(t *testing.T) {
	own, _ := openPort(t, "leader")
	leader := &Manager{calls: own.Calls()}
	port, newcomer := openPort(t, "newcomer")
	port.Calls().Serve(map[string]transport.Handler{statusCall: func(context.Context, []byte) []byte { panic(http.ErrAbortHandler) }}, nil)
	if err := leader.callBack(t.Context(), newcomer); err == nil || IsFinal(err) {
		t.Errorf("a newcomer whose answer was lost: %v", err)
	}
	port.Close()
	if err := leader.callBack(t.Context(), newcomer); !IsFinal(err) {
		t.Errorf("a newcomer whose port is closed: %v", err)
	}
}
