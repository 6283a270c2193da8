package raftnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/compare"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/transport"
)

// accountCall asks for an accountRequest and answers with an account, both in JSON.
const accountCall = "account"

const (
	checkInterval = 500 * time.Millisecond
	checkTimeout  = 1500 * time.Millisecond
	// Digests are compared this often, or at each scrub if that comes sooner.
	digestInterval = 10 * time.Minute
)

type accountRequest struct{ Size world.Seq }

// An account is what a node shows of its state, for others to compare.
type account struct {
	// Roots has those at the node's newest event, and at the size that was asked
	// for if it has so many. A node that cannot vouch for its state gives none.
	Roots     map[world.Seq][]byte
	Mark      machine.Mark
	Digests   []machine.Digest
	Digesting bool
	NowMillis int64
}

func (n *Node) account(size world.Seq) account {
	own := account{Mark: n.machine.Mark(), NowMillis: int64(clock.Now())}
	own.Digests, own.Digesting = n.machine.Digests()
	roots := map[world.Seq][]byte{}
	for _, size := range slices.Compact([]world.Seq{own.Mark.Seq, min(size, own.Mark.Seq)}) {
		root, err := n.machine.Root(size)
		if err != nil {
			return own
		}
		roots[size] = root[:]
	}
	if n.isComparable(own.Mark) {
		own.Roots = roots
	}
	return own
}

// isComparable reports whether all that was read since a mark was of one state, and one still to be believed.
func (n *Node) isComparable(since machine.Mark) bool {
	found := n.health.now()
	return found.diverged == "" && !found.repairing && since.Seq > 0 && n.machine.Mark().Index >= since.Index
}

func (n *Node) answerAccount(_ context.Context, question []byte) []byte {
	var request accountRequest
	_ = json.Unmarshal(question, &request) // the answer says which roots it has
	return mustJSON(n.account(request.Size))
}

// A peerAccount is an account with whose it is.
type peerAccount struct {
	account
	server raft.Server
	// offset is how far its clock is ahead of this node's.
	offset time.Duration
}

func (n *Node) askAccount(ctx context.Context, server raft.Server, size world.Seq) (peerAccount, error) {
	answer, asked := peerAccount{server: server}, time.Now()
	text, err := n.calls.Ask(ctx, transport.MemberAt(server.Address), accountCall, mustJSON(accountRequest{size}))
	if err == nil {
		err = json.Unmarshal(text, &answer.account)
	}
	answer.offset = time.UnixMilli(answer.NowMillis).Sub(clock.Now().UTC()) + time.Since(asked)/2
	return answer, err
}

// askAccounts leaves out the peers that do not answer, among them builds that lack the call.
func (n *Node) askAccounts(ctx context.Context, servers []raft.Server, size world.Seq) (accounts []peerAccount) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, server := range n.others(servers) {
		asking.Go(func() {
			if answer, err := n.askAccount(ctx, server, size); err == nil {
				mu.Lock()
				defer mu.Unlock()
				accounts = append(accounts, answer)
			}
		})
	}
	asking.Wait()
	return accounts
}

func (n *Node) witness(ctx context.Context, peer peerAccount) compare.Witness {
	root := func(size world.Seq) (eventlog.Hash, error) {
		if peer.Roots[size] == nil {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			again, _ := n.askAccount(ctx, peer.server, size) // a failure brings no root
			peer.Roots[size] = again.Roots[size]
		}
		if len(peer.Roots[size]) != len(eventlog.Hash{}) {
			return eventlog.Hash{}, errors.New("the peer gives no such root")
		}
		return eventlog.Hash(peer.Roots[size]), nil
	}
	return compare.Witness{ID: string(peer.server.ID), Voter: peer.server.Suffrage == raft.Voter, Mark: peer.Mark, Digests: peer.Digests, Root: root}
}

// compareWithPeers returns how this node stands among the voters, and what the members said.
func (n *Node) compareWithPeers(ctx context.Context, servers []raft.Server) (compare.Verdict, []peerAccount) {
	self := compare.Witness{ID: n.self.ID, Voter: n.votes(servers), Mark: n.machine.Mark(), Root: n.machine.Root}
	self.Digests, _ = n.machine.Digests()
	accounts := n.askAccounts(ctx, servers, self.Seq)
	var peers []compare.Witness
	for _, peer := range accounts {
		if peer.Roots != nil {
			peers = append(peers, n.witness(ctx, peer))
		}
	}
	verdict := compare.Judge(self, peers, countVoters(servers))
	if !n.isComparable(self.Mark) {
		verdict = compare.Verdict{}
	}
	return verdict, accounts
}

// keepChecking compares this node's history, views and clock with its peers'.
func (n *Node) keepChecking() {
	var digested time.Time
	n.every(checkInterval, func() {
		servers, repairs := n.servers(), n.repairs.Load()
		verdict, accounts := n.compareWithPeers(n.alive, servers)
		if verdict.Outvoted && n.repairs.Load() == repairs {
			n.noteDiverged(verdict.Difference)
		}
		skew, ahead := n.skew(servers, accounts), n.timeAhead()
		n.health.note(func(f *findings) {
			if f.skew, f.timeAhead, f.disputed = skew, ahead, ""; !verdict.Backed && !verdict.Outvoted {
				f.disputed = verdict.Difference
			}
		})
		if n.reign.Load().mine && n.isDigestDue(time.Since(digested), accounts) {
			digested = time.Now()
			n.askForDigests()
		}
	})
}

// isDigestDue is sooner when a node has none to show, as after a start or a repair.
func (n *Node) isDigestDue(since time.Duration, accounts []peerAccount) bool {
	taken, busy := n.machine.Digests()
	interval := min(digestInterval, n.config.ScrubInterval)
	if len(taken) == 0 || slices.ContainsFunc(accounts, func(a peerAccount) bool { return len(a.Digests) == 0 }) {
		interval = min(interval, n.firstDigestAfter())
	}
	busy = busy || slices.ContainsFunc(accounts, func(a peerAccount) bool { return a.Digesting })
	return len(accounts) > 0 && !busy && since >= interval
}

// firstDigestAfter grows with the history, as the work of a digest does.
func (n *Node) firstDigestAfter() time.Duration {
	return 2*time.Second + time.Duration(n.machine.Seq())*100*time.Microsecond
}

// askForDigests leaves a failure to the next time that they are due.
func (n *Node) askForDigests() {
	ctx, cancel := context.WithTimeout(n.alive, checkTimeout)
	defer cancel()
	_ = n.entries.await(ctx, func() raft.Future {
		return n.raft().Apply(machine.NewDigestEntry(n.format(), clock.Now()), checkTimeout)
	})
}

// noteDiverged stops this node from serving, also after a restart.
func (n *Node) noteDiverged(how string) {
	n.health.note(func(f *findings) {
		if f.diverged != "" {
			return
		}
		f.diverged = how
		if err := n.dir.SaveDivergence(how); err != nil {
			n.logger.Error("cannot note on disk that the node has diverged", "error", err)
		}
	})
}

// guardedLog refuses to take back an entry that the state holds. Raft asks for
// that only after a majority has lost the entry, as when a directory is put back
// to an older copy, and it would go on as if the state had never had it.
type guardedLog struct {
	raft.LogStore
	node *Node
}

func (guardedLog) IsMonotonic() bool { return true }

func (g guardedLog) DeleteRange(from, through uint64) error {
	// Raft also drops what a snapshot covers: the start of the log, or at an install all of it.
	n := g.node
	first, _ := n.log.Ends()
	covered := n.installing.Load() || from <= first && through <= n.machine.Recorded().Index
	if covered || from > max(n.machine.Applied(), n.committed()) {
		return g.LogStore.DeleteRange(from, through)
	}
	how := fmt.Sprintf("the leader has another entry %d than the one that this node has applied", from)
	n.noteDiverged(how)
	n.health.note(withdraw)
	return errors.New(how)
}

func (n *Node) committed() uint64 {
	if running := n.raft(); running != nil {
		return running.CommitIndex()
	}
	return 0
}
