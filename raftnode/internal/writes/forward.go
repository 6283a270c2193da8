package writes

import (
	"context"
	"encoding/binary"
	"errors"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/transport"
)

// The calls that carry requests to the leader. Builds of different ages make them,
// so add calls and fields, and change none.
const (
	// The question is format(1) count(4) requests. The answer is a world.Result
	// with the leader's newest Seq, and either the Results or one Rejection for all.
	// Its Value holds Cost and Logged of each result as varints; an older leader leaves that out.
	parcelCall = "parcel"
	// The question is a world.Request that holds a world.Call; the answer is as above.
	scriptCall = "script"
)

const parcelHeaderBytes = 1 + 4

var forwardLimits = queue.Limits{
	Senders:     4, // a round trip is longer than a commit
	ParcelBytes: proposalLimits.ParcelBytes,
	Bytes:       proposalLimits.Bytes,
	Callers:     proposalLimits.Callers,
	Wait:        consensus.LeaderPatience,
	Answer:      consensus.RequestTimeout,
}

// Handlers returns the calls by which followers pass requests on.
func (p *Path) Handlers() map[string]transport.Handler {
	return map[string]transport.Handler{parcelCall: p.answerParcel, scriptCall: p.answerScript}
}

// forward takes a parcel to the leader.
func (p *Path) forward(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	ctx, cancel := context.WithTimeout(p.tasks.Alive, consensus.RequestTimeout)
	defer cancel()
	question := binary.BigEndian.AppendUint32([]byte{parcel.Format}, uint32(parcel.Count))
	return p.askLeader(ctx, p.engine.Leadership(), parcelCall, append(question, parcel.Requests...), parcel.Count)
}

// answerParcel never passes a parcel on, so none can go round in circles.
func (p *Path) answerParcel(ctx context.Context, question []byte) []byte {
	unreadable := world.Reject(world.Unavailable, "the leader cannot read the forwarded requests")
	if len(question) < parcelHeaderBytes {
		return encodeAnswer(nil, 0, unreadable)
	}
	parcel := queue.Parcel{Format: question[0], Count: int(binary.BigEndian.Uint32(question[1:])), Requests: question[parcelHeaderBytes:]}
	parcel.Costly = machine.LeadsWithCostly(parcel.Requests)
	if rules.Format(p.engine.Format()) == rules.First {
		// The sender may be of the first release, which screens nothing.
		var err error
		if parcel.Requests, err = machine.Screen(parcel.Requests); err != nil {
			return encodeAnswer(nil, 0, unreadable)
		}
	}
	return encodeAnswer(p.enqueue(ctx, parcel))
}

// submitCall has the leader run a script, unless it is read-only. Each call travels
// alone, for it may take long, and must hold up no other request.
func (p *Path) submitCall(ctx context.Context, request world.Request) (world.Result, error) {
	if result, answered, err := p.Scripts.Query(ctx, request); answered {
		return result, err
	}
	return consensus.ThroughLeader(ctx, p.engine, func(ctx context.Context, leadership *consensus.Leadership) (world.Result, error) {
		if leadership.Mine {
			return p.call(ctx, request)
		}
		results, seq, err := p.askLeader(ctx, leadership, scriptCall, world.Encode(nil, &request), 1)
		if err != nil {
			return world.Result{}, err
		}
		p.awaitVisible(ctx, seq)
		return results[0], nil
	})
}

func (p *Path) answerScript(ctx context.Context, question []byte) []byte {
	var request world.Request
	err := world.Decode(string(question), &request)
	if _, isCall := request.Command.(*world.Call); err != nil || !isCall {
		return encodeAnswer(nil, 0, world.Reject(world.Unavailable, "the leader cannot read the forwarded call"))
	}
	if !p.engine.Leadership().Mine {
		return encodeAnswer(nil, 0, consensus.ErrNotLeader)
	}
	result, err := p.call(ctx, request)
	return encodeAnswer([]world.Result{result}, p.machine.Seq(), err)
}

func encodeAnswer(results []world.Result, seq world.Seq, err error) []byte {
	var costs []byte
	for i := range results {
		costs = binary.AppendUvarint(binary.AppendUvarint(costs, uint64(results[i].Cost)), uint64(results[i].Logged))
	}
	return world.Encode(nil, &world.Result{Seq: seq, Results: results, Rejection: consensus.AsRejection(err), Value: world.JSON(costs)})
}

// restoreCosts gives the results of an answer the costs that came with it.
func restoreCosts(answer *world.Result) {
	costs := []byte(answer.Value)
	next := func() int {
		cost, size := binary.Uvarint(costs)
		costs = costs[max(size, 0):]
		return int(cost)
	}
	for i := range answer.Results {
		answer.Results[i].Cost, answer.Results[i].Logged = next(), next()
	}
}

func (p *Path) askLeader(ctx context.Context, leadership *consensus.Leadership, call string, question []byte, count int) ([]world.Result, world.Seq, error) {
	if !leadership.HasLeader() || leadership.Mine {
		return nil, 0, consensus.ErrNotLeader
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(leadership.Reachable, cancel)()
	encoded, err := p.calls.Ask(ctx, leadership.Leader, call, question)
	if err != nil {
		return nil, 0, consensus.FromPeer(err)
	}
	var answer world.Result
	switch err := world.Decode(string(encoded), &answer); {
	case err != nil:
		return nil, 0, consensus.OutcomeUnknown(err)
	case answer.Rejection != nil:
		return nil, 0, answer.Rejection
	case len(answer.Results) != count:
		return nil, 0, consensus.OutcomeUnknown(errors.New("the leader's answer is incomplete"))
	}
	restoreCosts(&answer)
	return answer.Results, answer.Seq, nil
}
