package raftnode

import (
	"context"
	"encoding/binary"
	"errors"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/transport"
)

// The calls that nodes make to each other. Builds of different ages make them,
// so add calls and fields, and change none.
const (
	// The question is format(1) count(4) requests. The answer is a world.Result
	// with the leader's newest Seq, and either the Results or one Rejection for all.
	// Its Value holds Cost and Logged of each result as varints; an older leader leaves that out.
	parcelCall = "parcel"
	// The question is a world.Request that holds a world.Call; the answer is as above.
	scriptCall = "script"
	// These two ask and answer in JSON.
	statusCall = "status"
	changeCall = "change"
)

const parcelHeaderBytes = 1 + 4

var forwardLimits = queue.Limits{
	Lanes:       4, // a round trip is longer than a commit
	ParcelBytes: proposalLimits.ParcelBytes,
	Bytes:       proposalLimits.Bytes,
	Callers:     proposalLimits.Callers,
	Wait:        leaderPatience,
	Answer:      requestTimeout,
}

func (n *Node) handlers() map[string]transport.Handler {
	return map[string]transport.Handler{
		parcelCall: n.answerParcel,
		scriptCall: n.answerScript,
		statusCall: n.answerStatus,
		changeCall: n.answerChange,
	}
}

// forward takes a parcel to the leader.
func (n *Node) forward(parcel queue.Parcel) ([]world.Result, world.Seq, error) {
	ctx, cancel := context.WithTimeout(n.alive, requestTimeout)
	defer cancel()
	question := binary.BigEndian.AppendUint32([]byte{parcel.Format}, uint32(parcel.Count))
	return n.askLeader(ctx, n.reign.Load(), parcelCall, append(question, parcel.Requests...), parcel.Count)
}

// answerParcel never passes a parcel on, so none can go round in circles.
func (n *Node) answerParcel(ctx context.Context, question []byte) []byte {
	unreadable := world.Reject(world.Unavailable, "the leader cannot read the forwarded requests")
	if len(question) < parcelHeaderBytes {
		return encodeAnswer(nil, 0, unreadable)
	}
	parcel := queue.Parcel{Format: question[0], Count: int(binary.BigEndian.Uint32(question[1:])), Requests: question[parcelHeaderBytes:]}
	parcel.Costly = machine.LeadsWithCostly(parcel.Requests)
	if rules.Format(n.format()) == rules.First {
		// The sender may be of the first release, which screens nothing.
		var err error
		if parcel.Requests, err = machine.Screen(parcel.Requests); err != nil {
			return encodeAnswer(nil, 0, unreadable)
		}
	}
	return encodeAnswer(n.enqueue(ctx, parcel))
}

// submitCall has the leader run a script. Each call travels alone, for it may
// take long, and must hold up no other request.
func (n *Node) submitCall(ctx context.Context, request world.Request) (world.Result, error) {
	return throughLeader(ctx, n, func(ctx context.Context, reign *reign) (world.Result, error) {
		if reign.mine {
			return n.call(ctx, request)
		}
		results, seq, err := n.askLeader(ctx, reign, scriptCall, world.Encode(nil, &request), 1)
		if err != nil {
			return world.Result{}, err
		}
		n.awaitVisible(ctx, seq)
		return results[0], nil
	})
}

func (n *Node) answerScript(ctx context.Context, question []byte) []byte {
	var request world.Request
	err := world.Decode(string(question), &request)
	if _, isCall := request.Command.(*world.Call); err != nil || !isCall {
		return encodeAnswer(nil, 0, world.Reject(world.Unavailable, "the leader cannot read the forwarded call"))
	}
	if !n.reign.Load().mine {
		return encodeAnswer(nil, 0, errNotLeader)
	}
	result, err := n.call(ctx, request)
	return encodeAnswer([]world.Result{result}, n.machine.Seq(), err)
}

func encodeAnswer(results []world.Result, seq world.Seq, err error) []byte {
	var costs []byte
	for i := range results {
		costs = binary.AppendUvarint(binary.AppendUvarint(costs, uint64(results[i].Cost)), uint64(results[i].Logged))
	}
	return world.Encode(nil, &world.Result{Seq: seq, Results: results, Rejection: asRejection(err), Value: world.JSON(costs)})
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

// asRejection claims no more about a stray error than is known.
func asRejection(err error) *world.Rejection {
	if err != nil && world.AsRejection(err) == nil {
		err = outcomeUnknown(err)
	}
	return world.AsRejection(err)
}

func (n *Node) askLeader(ctx context.Context, reign *reign, call string, question []byte, count int) ([]world.Result, world.Seq, error) {
	if !reign.hasLeader() || reign.mine {
		return nil, 0, errNotLeader
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(reign.reachable, cancel)()
	encoded, err := n.calls.Ask(ctx, reign.leader, call, question)
	if err != nil {
		return nil, 0, fromPeer(err)
	}
	var answer world.Result
	switch err := world.Decode(string(encoded), &answer); {
	case err != nil:
		return nil, 0, outcomeUnknown(err)
	case answer.Rejection != nil:
		return nil, 0, answer.Rejection
	case len(answer.Results) != count:
		return nil, 0, outcomeUnknown(errors.New("the leader's answer is incomplete"))
	}
	restoreCosts(&answer)
	return answer.Results, answer.Seq, nil
}

// fromPeer tells a call that never left from one whose answer was lost.
func fromPeer(err error) error {
	if _, unsent := errors.AsType[*transport.UnreachedError](err); unsent {
		return world.Reject(notLeader, "%v", err)
	}
	// The cause names addresses, which are not a client's business.
	return outcomeUnknown(errors.New("the leader did not answer"))
}
