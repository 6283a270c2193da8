package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func (p *peer) follow(term uint64, leader raft.ServerID, servers ...raft.Server) {
	p.standing.Store(&Standing{State: raft.Follower, Term: term, Leader: leader, Servers: servers})
}

func (p *peer) heartbeat(to *peer, term uint64) (answer raft.AppendEntriesResponse, err error) {
	err = p.raft.AppendEntries("b", to.self.Address(), &raft.AppendEntriesRequest{RPCHeader: p.raft.header(), Term: term}, &answer)
	return answer, err
}

func TestOnlyRaftsLoopChangesTheTerm(t *testing.T) {
	a, b := startPair(t)
	b.raft.SetHeartbeatHandler(func(raft.RPC) { t.Error("a heartbeat went past the loop") })
	a.lead(5, b)
	for _, standing := range []Standing{{State: raft.Follower, Term: 4}, {State: raft.Leader, Term: 4}, {State: raft.Candidate, Term: 5}, {State: raft.Follower, Term: 6}} {
		b.standing.Store(&standing)
		go func() {
			rpc := <-b.raft.Consumer()
			rpc.Respond(&raft.AppendEntriesResponse{Term: 99}, nil)
		}()
		if answer, err := a.heartbeat(b, 5); err != nil || answer.Term != 99 {
			t.Errorf("as %+v it answered %+v, %v", standing, answer, err)
		}
	}
}

func TestAFollowerAnswersItsLeaderWhileItsLoopIsBusy(t *testing.T) {
	a, b := startPair(t)
	a.lead(5, b)
	b.follow(5, "a")
	for range 5 {
		if answer, err := a.heartbeat(b, 5); err != nil || !answer.Success || answer.Term != 5 {
			t.Fatalf("got %+v, %v", answer, err)
		}
	}
	if late := <-b.raft.Consumer(); late.Command.(*raft.AppendEntriesRequest).Term != 5 {
		t.Fatalf("the loop was told %+v", late.Command)
	}
}

func TestADeposedLeaderSendsNothing(t *testing.T) {
	a, b := startPair(t)
	b.follow(5, "a")
	a.lead(6, b)
	if _, err := a.heartbeat(b, 5); !errors.Is(err, ErrDeposed) {
		t.Fatalf("got %v", err)
	}
}

func TestAWithdrawnNodeNeitherAnswersNorAsks(t *testing.T) {
	a, b := startPair(t)
	a.lead(5, b)
	b.follow(5, "a")
	for _, absent := range []*peer{a, b} {
		absent.withdrawn.Store(true)
		_, heartbeatErr := a.heartbeat(b, 5)
		for _, err := range []error{heartbeatErr,
			a.raft.RequestVote("b", b.self.Address(), new(raft.RequestVoteRequest), new(raft.RequestVoteResponse)),
			a.raft.RequestPreVote("b", b.self.Address(), new(raft.RequestPreVoteRequest), new(raft.RequestPreVoteResponse)),
		} {
			if err == nil || err.Error() != errWithdrawn.Error() {
				t.Errorf("with %s absent: %v", absent.self.ID, err)
			}
		}
		absent.withdrawn.Store(false)
	}
}

func TestOnlyItsLeaderMakesAVoterStand(t *testing.T) {
	a, b := startPair(t)
	voter, replica := []raft.Server{{ID: "b"}}, []raft.Server{{ID: "b", Suffrage: raft.Nonvoter}}
	for _, standing := range []Standing{{Leader: "c", Servers: voter}, {Leader: "a", Servers: replica}, {State: raft.Leader, Leader: "a", Servers: voter}} {
		b.standing.Store(&standing)
		if err := a.raft.AskToLead(raft.Server{ID: "b", Address: b.self.Address()}); err == nil {
			t.Errorf("it stood as %+v", standing)
		}
	}
}

func TestACandidateWhosePromotionWasMissedIsJudgedByItsLog(t *testing.T) {
	_, b := startPair(t)
	b.follow(5, "", raft.Server{ID: "a", Suffrage: raft.Nonvoter}, raft.Server{ID: "b"}, raft.Server{ID: "c"})
	for candidate, want := range map[string]string{"a": "b", "unknown": "b", "c": "c"} {
		header := raft.RPCHeader{ID: []byte(candidate), Addr: []byte(candidate)}
		vote, preVote := &raft.RequestVoteRequest{RPCHeader: header}, &raft.RequestPreVoteRequest{RPCHeader: header}
		if err := errors.Join(b.raft.correct(vote), b.raft.correct(preVote)); err != nil || string(vote.ID) != want || string(preVote.ID) != want || string(vote.Addr) != candidate {
			t.Errorf("%s reaches Raft as %s and %s, at %s: %v", candidate, vote.ID, preVote.ID, vote.Addr, err)
		}
	}
}

func TestABlankNodeLearnsWhoSeeksIt(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	member, stranger := startPeer(t, "a", "ours", key, 1), startPeer(t, "x", "theirs", make([]byte, 32), 1)
	go func() {
		for _, caller := range []*peer{stranger, member} {
			_, _ = caller.calls.Ask(t.Context(), Member{ID: "lost", Instance: "i", Raft: listener.Addr().String()}, "echo", nil)
		}
	}()
	if caller, err := AwaitCaller(t.Context(), listener.(*net.TCPListener), Keys{Current: key}); err != nil || *caller != (Caller{member.self, "ours", "lost"}) {
		t.Fatalf("got %+v, %v", caller, err)
	}
}

func TestADownloadThatFailsSaysSoOrBreaksOff(t *testing.T) {
	a, b := startPair(t)
	for question, want := range map[string]string{"": "not today", "early": io.ErrUnexpectedEOF.Error()} {
		err := a.calls.Download(t.Context(), b.self, "fail", []byte(question), func(answer io.Reader) error {
			_, err := io.Copy(io.Discard, answer)
			return err
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: %v", question, err)
		}
	}
}

func failAfterEcho(_ context.Context, question []byte, answer io.Writer) error {
	if len(question) > 0 {
		_, _ = io.WriteString(answer, strings.Repeat(string(question), 10_000))
	}
	return errors.New("not today")
}

func TestEntriesThatTheSnapshotHoldsAreSkipped(t *testing.T) {
	_, b := startPair(t)
	b.snapshot = 10
	for _, c := range []struct {
		previous, last, term uint64
		want                 string // the previous entry and the others, as Raft gets them
	}{
		{0, 4, 2, "0 []"},
		{8, 10, 3, "0 []"},
		{8, 12, 3, "0 [11 12]"},
		{10, 11, 3, "0 [11]"},
		{11, 12, 3, "11 [12]"},
		{8, 11, 4, "8 [9 10 11]"},
		{8, 11, 2, "8 [9 10 11]"},
		{4, 5, 4, "4 [5]"},
	} {
		message, passed := &raft.AppendEntriesRequest{PrevLogEntry: c.previous, PrevLogTerm: c.term}, []uint64{}
		for index := c.previous + 1; index <= c.last; index++ {
			message.Entries = append(message.Entries, &raft.Log{Index: index, Term: c.term})
		}
		b.raft.skipCovered(message)
		for _, entry := range message.Entries {
			passed = append(passed, entry.Index)
		}
		if got := fmt.Sprint(message.PrevLogEntry, passed); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
