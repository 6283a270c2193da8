package runner

import (
	"context"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/claims"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
)

const (
	// maxChain is how many proposals may rest on each other before a call waits for the last to commit.
	maxChain = 512
	// maxAssumed is how many uncommitted cities and records one run may see. Every node hashes them.
	maxAssumed = 16
)

// pending knows, for each city and record, the last proposal that changes it and has no outcome yet.
// Only a holder of a claim on a thing asks about it, and only one who holds it alone adds to it.
//
// Like claims, it only saves time. The rules check what a run assumed against the real
// content, so it is safe if proposals fail, overtake each other, or outlive the lead.
type pending struct {
	mu   sync.Mutex
	last map[world.Read]*proposal
}

// A proposal is a draft on its way to the log.
type proposal struct {
	leaves  drafts.Contents
	chain   int // its place in the longest line of proposals that it rests on
	settled chan struct{}

	// Guarded by the lock of pending.
	failed     bool // or bound to, as one that it rests on has
	dependents []*proposal
}

// A basis is the uncommitted content that a run starts from, and where it comes from.
type basis struct {
	contents drafts.Contents
	sources  []*proposal
}

// basisFor returns what is pending of the claimed things, up to most of them.
// It waits for the outcome of the others, and of those that cannot be built on.
func (p *pending) basisFor(ctx context.Context, claimed claims.Needs, most int) (basis, error) {
	for {
		b, obstacle := p.look(claimed, most)
		if obstacle == nil {
			return b, nil
		}
		select {
		case <-obstacle.settled:
		case <-ctx.Done():
			return basis{}, ctx.Err()
		}
	}
}

// await returns once nothing is pending of the claimed things.
func (p *pending) await(ctx context.Context, claimed claims.Needs) error {
	_, err := p.basisFor(ctx, claimed, 0)
	return err
}

func (p *pending) changesAny(claimed claims.Needs) bool {
	_, obstacle := p.look(claimed, 0)
	return obstacle != nil
}

func (p *pending) look(claimed claims.Needs, most int) (b basis, obstacle *proposal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for thing := range claimed {
		last := p.last[thing]
		switch {
		case last == nil:
			continue
		case last.failed, last.chain >= maxChain, len(b.contents) == most:
			return basis{}, last
		case b.contents == nil:
			b.contents = drafts.Contents{}
		}
		b.contents[thing], b.sources = last.leaves[thing], append(b.sources, last)
	}
	return b, nil
}

// add notes a proposal, which must be settled. It returns nil if its basis has failed meanwhile.
func (p *pending) add(leaves drafts.Contents, on basis) *proposal {
	p.mu.Lock()
	defer p.mu.Unlock()
	added := &proposal{leaves: leaves, chain: 1, settled: make(chan struct{})}
	for _, source := range on.sources {
		if source.failed {
			return nil
		}
		added.chain, source.dependents = max(added.chain, source.chain+1), append(source.dependents, added)
	}
	if p.last == nil {
		p.last = map[world.Read]*proposal{}
	}
	for thing := range leaves {
		p.last[thing] = added
	}
	return added
}

func (p *pending) settle(ended *proposal, applied bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !applied {
		ended.fail()
	}
	for thing := range ended.leaves {
		if p.last[thing] == ended {
			delete(p.last, thing)
		}
	}
	close(ended.settled)
}

// fail marks all that rests on a proposal at once, or new runs would build on it as fast as it is refused.
func (p *proposal) fail() {
	if p.failed {
		return
	}
	p.failed = true
	for _, dependent := range p.dependents {
		dependent.fail()
	}
}
