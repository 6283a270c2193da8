package writes

import (
	"context"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
)

// propose is Submit for code that runs on the leader. If this node no longer
// leads it returns consensus.ErrNotLeader; a call that passes that error on is
// tried again at the next leader.
func (p *Path) propose(ctx context.Context, request world.Request) (world.Result, error) {
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		results, _, err := p.enqueue(ctx, parcel)
		return results, err
	})
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// packed lends send a parcel of one request, and returns the one result.
func packed(request world.Request, send func(queue.Parcel) ([]world.Result, error)) (world.Result, error) {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	parcel, err := pack((*buffer)[:0], &request)
	if cap(parcel.Requests) <= proposalLimits.ParcelBytes {
		*buffer = parcel.Requests
	}
	if err != nil {
		return world.Result{}, err
	}
	results, err := send(parcel)
	if err != nil {
		return world.Result{}, err
	}
	// The queue may have delivered only a part of a forwarded parcel.
	if refusal := results[0].Rejection; refusal != nil && refusal.Code == world.OutcomeUnknown && !refusal.ByBatch {
		return world.Result{}, refusal
	}
	return results[0], nil
}

func pack(buffer []byte, request *world.Request) (queue.Parcel, error) {
	encoded, format, err := machine.AppendRequest(buffer, request)
	if len(encoded) > MaxRequestBytes {
		err = world.Reject(world.TooLarge, "the request takes %d bytes in the log, and the limit is %d", len(encoded), MaxRequestBytes)
	}
	return queue.Parcel{Requests: encoded, Count: 1, Format: format, Costly: err == nil && rules.MayFillEntry(request.Command)}, err
}

// enqueue admits a parcel to the leader's next entry.
func (p *Path) enqueue(ctx context.Context, parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	switch {
	case !p.engine.Leadership().Mine:
		return nil, 0, consensus.ErrNotLeader
	case parcel.Count > 0 && p.findings.Now().DiskLow != "":
		// Once the disk is really full, a failed write ends the process.
		return nil, 0, world.Reject(world.DiskFull, "the leader, %s, has less than %d MiB free on its disk", p.engine.Leadership().Leader.ID, p.minFreeBytes>>20)
	case parcel.Format > 1: // every build knows the first
		if err := consensus.CheckFormat(p.engine.Servers(), parcel.Format); err != nil {
			return nil, 0, err
		}
	}
	return p.proposals.Send(ctx, parcel)
}

// commitSome commits as many of a parcel's requests as one entry should hold. The
// rules of the first format take all, so there the leader reckons with the worst.
func (p *Path) commitSome(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	if parcel.Count > 1 && !rules.Format(p.engine.Format()).BoundsCost() {
		parcel.Requests, parcel.Count = machine.Affordable(parcel.Requests)
	}
	if p.others.Enter(p.tasks.Alive) != nil {
		return nil, 0, consensus.ErrClosing
	}
	defer p.others.Leave()
	return p.commit(parcel)
}

func (p *Path) commit(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	began := time.Now()
	outcome, err := p.engine.Commit(parcel.Requests)
	if err == nil {
		p.commitSeconds.Observe(time.Since(began).Seconds())
	}
	return outcome.Results, outcome.Seq, err
}

// CommitEarly is for a node that is still taking over the lead. With no request it commits a barrier.
func (p *Path) CommitEarly(ctx context.Context, request *world.Request) (result world.Result, seq world.Seq, err error) {
	var parcel queue.Parcel
	if request != nil {
		if parcel, err = pack(nil, request); err != nil {
			return result, 0, err
		}
	}
	results, seq, err := p.proposals.Send(ctx, parcel)
	if len(results) > 0 {
		result = results[0]
	}
	return result, seq, err
}
