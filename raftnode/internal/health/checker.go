package health

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/compare"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

// accountCall asks for an accountRequest and answers with an account, both in JSON.
const accountCall = "account"

const (
	// CheckInterval is how often a node calls each of its peers.
	CheckInterval = 500 * time.Millisecond
	checkTimeout  = 1500 * time.Millisecond
	// Digests are compared this often, or at each scrub if that comes sooner.
	digestInterval = 10 * time.Minute
)

// A Checker compares a node's history, views and clock with its peers'.
type Checker struct {
	local
	self   string
	engine *consensus.Engine
	calls  *transport.Calls
}

// NewChecker returns that of the node with the given id. The node must serve its Handlers and Downloads.
func NewChecker(id string, engine *consensus.Engine, calls *transport.Calls, stored *storage.Storage, found *findings.Record, group *tasks.Group, options Options) *Checker {
	return &Checker{local{stored, found, group, options}, id, engine, calls}
}

// Handlers returns the call by which peers compare themselves with this node.
func (c *Checker) Handlers() map[string]transport.Handler {
	return map[string]transport.Handler{accountCall: c.answerAccount}
}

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

func (c *Checker) account(size world.Seq) account {
	own := account{Mark: c.storage.Machine.Mark(), NowMillis: int64(clock.Now())}
	own.Digests, own.Digesting = c.storage.Machine.Digests()
	roots := map[world.Seq][]byte{}
	for _, size := range slices.Compact([]world.Seq{own.Mark.Seq, min(size, own.Mark.Seq)}) {
		root, err := c.storage.Machine.Root(size)
		if err != nil {
			return own
		}
		roots[size] = root[:]
	}
	if c.isComparable(own.Mark) {
		own.Roots = roots
	}
	return own
}

// isComparable reports whether all that was read since a mark was of one state, and one still to be believed.
func (c *Checker) isComparable(since machine.Mark) bool {
	found := c.findings.Now()
	return found.Diverged == "" && !found.Repairing && since.Seq > 0 && c.storage.Machine.Mark().Index >= since.Index
}

func (c *Checker) answerAccount(_ context.Context, question []byte) []byte {
	var request accountRequest
	_ = json.Unmarshal(question, &request) // the answer says which roots it has
	return transport.JSON(c.account(request.Size))
}

// A peerAccount is an account with whose it is.
type peerAccount struct {
	account
	server raft.Server
	// offset is how far its clock is ahead of this node's.
	offset time.Duration
}

func (c *Checker) askAccount(ctx context.Context, server raft.Server, size world.Seq) (peerAccount, error) {
	answer, asked := peerAccount{server: server}, time.Now()
	text, err := c.calls.Query(ctx, transport.MemberAt(server.Address), accountCall, transport.JSON(accountRequest{size}))
	if err == nil {
		err = json.Unmarshal(text, &answer.account)
	}
	answer.offset = time.UnixMilli(answer.NowMillis).Sub(clock.Now().UTC()) + time.Since(asked)/2
	return answer, err
}

// askAccounts leaves out the peers that do not answer, among them builds that lack the call.
func (c *Checker) askAccounts(ctx context.Context, servers []raft.Server, size world.Seq) (accounts []peerAccount) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, server := range c.engine.Others(servers) {
		asking.Go(func() {
			if answer, err := c.askAccount(ctx, server, size); err == nil {
				mu.Lock()
				defer mu.Unlock()
				accounts = append(accounts, answer)
			}
		})
	}
	asking.Wait()
	return accounts
}

func (c *Checker) witness(ctx context.Context, peer peerAccount) compare.Witness {
	root := func(size world.Seq) (eventlog.Hash, error) {
		if peer.Roots[size] == nil {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			again, _ := c.askAccount(ctx, peer.server, size) // a failure brings no root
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
func (c *Checker) compareWithPeers(ctx context.Context, servers []raft.Server) (compare.Verdict, []peerAccount) {
	self := compare.Witness{ID: c.self, Voter: c.engine.Votes(servers), Mark: c.storage.Machine.Mark(), Root: c.storage.Machine.Root}
	self.Digests, _ = c.storage.Machine.Digests()
	accounts := c.askAccounts(ctx, servers, self.Seq)
	var peers []compare.Witness
	for _, peer := range accounts {
		if peer.Roots != nil {
			peers = append(peers, c.witness(ctx, peer))
		}
	}
	verdict := compare.Judge(self, peers, consensus.CountVoters(servers))
	if !c.isComparable(self.Mark) {
		verdict = compare.Verdict{}
	}
	return verdict, accounts
}

// Keep checks until the node stops.
func (c *Checker) Keep() {
	var digested time.Time
	c.tasks.Every(CheckInterval, func() {
		servers, repairs := c.engine.Servers(), c.findings.Now().Repairs
		verdict, accounts := c.compareWithPeers(c.tasks.Alive, servers)
		if verdict.Outvoted && c.findings.Now().Repairs == repairs {
			c.findings.NoteDiverged(verdict.Difference)
		}
		skew, ahead := skewOf(c.self, servers, accounts), c.timeAhead()
		c.findings.Note(func(f *findings.Findings) {
			if f.Skew, f.TimeAhead, f.Disputed = skew, ahead, ""; !verdict.Backed && !verdict.Outvoted {
				f.Disputed = verdict.Difference
			}
		})
		if c.engine.Leadership().Mine && c.isDigestDue(time.Since(digested), accounts) {
			digested = time.Now()
			c.askForDigests()
		}
	})
}

// isDigestDue is sooner when a node has none to show, as after a start or a repair.
func (c *Checker) isDigestDue(since time.Duration, accounts []peerAccount) bool {
	taken, busy := c.storage.Machine.Digests()
	interval := min(digestInterval, c.options.ScrubInterval)
	if len(taken) == 0 || slices.ContainsFunc(accounts, func(a peerAccount) bool { return len(a.Digests) == 0 }) {
		interval = min(interval, c.firstDigestAfter())
	}
	busy = busy || slices.ContainsFunc(accounts, func(a peerAccount) bool { return a.Digesting })
	return len(accounts) > 0 && !busy && since >= interval
}

// firstDigestAfter grows with the history, as the work of a digest does.
func (c *Checker) firstDigestAfter() time.Duration {
	return 2*time.Second + time.Duration(c.storage.Machine.Seq())*100*time.Microsecond
}

// askForDigests leaves a failure to the next time that they are due.
func (c *Checker) askForDigests() {
	ctx, cancel := context.WithTimeout(c.tasks.Alive, checkTimeout)
	defer cancel()
	_ = c.engine.Await(ctx, func(running *raft.Raft) raft.Future {
		return running.Apply(machine.NewDigestEntry(c.engine.Format(), clock.Now()), checkTimeout)
	})
}
