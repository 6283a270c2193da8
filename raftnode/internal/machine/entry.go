package machine

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

// Format is the newest kind of entry that this build applies. An entry is:
//
//	format(1) time(8) seed(32)
//	any number of times: length(4) request
//
// One with no request is a barrier: it changes nothing, and once it is applied,
// so is everything that was committed before it.
const Format = 2

const (
	headerBytes = 1 + 8 + 32
	lengthBytes = 4
)

// AppendRequest appends a request as an entry holds it. It returns the oldest
// format that can carry the request, which every member must know before the
// leader may propose it.
func AppendRequest(buffer []byte, request *world.Request) (_ []byte, format byte, _ error) {
	needed, err := rules.Needs(request.Command)
	if err != nil {
		return buffer, 0, err
	}
	return appendRequest(buffer, request), byte(needed), nil
}

func appendRequest(buffer []byte, request *world.Request) []byte {
	start := len(buffer) + lengthBytes
	buffer = world.Encode(append(buffer, 0, 0, 0, 0), request)
	binary.BigEndian.PutUint32(buffer[start-lengthBytes:], uint32(len(buffer)-start))
	return buffer
}

// maxWorstCost is what an entry of the first format may cost if every city in it is as large as can be.
const maxWorstCost = 64 << 20

// Affordable returns the first of some appended requests, and their number: at
// least one, and as many as an entry may hold whose rules do not bound its cost.
func Affordable(requests []byte) (first []byte, count int) {
	rest := requests
	for cost := 0; len(rest) > 0; count++ {
		var request world.Request
		after, err := cutRequest(rest, &request)
		if err == nil {
			cost += rules.WorstCost(request.Command)
		}
		if err != nil || count > 0 && cost > maxWorstCost {
			break
		}
		rest = after
	}
	return requests[:len(requests)-len(rest)], count
}

// LeadsWithCostly reports whether the first of some appended requests may fill an
// entry. A follower forwards such requests apart from the others, so that tells for all.
func LeadsWithCostly(requests []byte) bool {
	var first world.Request
	_, err := cutRequest(requests, &first)
	return err == nil && rules.MayFillEntry(first.Command)
}

// Screen returns appended requests with rules.Screen applied to each.
func Screen(requests []byte) (screened []byte, err error) {
	for len(requests) > 0 {
		var request world.Request
		if requests, err = cutRequest(requests, &request); err != nil {
			return nil, err
		}
		request.Command = rules.Screen(request.Command)
		screened = appendRequest(screened, &request)
	}
	return screened, nil
}

// NewEntry stamps requests with the leader's time and fresh randomness.
func NewEntry(format byte, now world.Time, requests []byte) []byte {
	entry := make([]byte, headerBytes, headerBytes+len(requests))
	entry[0] = max(format, 1)
	binary.BigEndian.PutUint64(entry[1:], uint64(now))
	rand.Read(entry[9:])
	return append(entry, requests...)
}

type entry struct {
	stamp    rules.Stamp
	seed     [32]byte
	requests []world.Request
}

var errDamaged = errors.New("it is damaged")

func parseEntry(data []byte) (entry, error) {
	if len(data) > 0 && data[0] > Format {
		return entry{}, fmt.Errorf("it has format %d and this build applies up to %d: run a newer cadastre", data[0], Format)
	}
	if len(data) < headerBytes {
		return entry{}, errDamaged
	}
	stamp := rules.Stamp{Format: rules.Format(data[0]), Time: world.Time(binary.BigEndian.Uint64(data[1:]))}
	e := entry{stamp: stamp, seed: [32]byte(data[9:headerBytes])}
	count := 0
	for rest := data[headerBytes:]; len(rest) > 0; count++ {
		if len(rest) < lengthBytes {
			return entry{}, errDamaged
		}
		rest = rest[min(lengthBytes+int(binary.BigEndian.Uint32(rest)), len(rest)):]
	}
	e.requests = make([]world.Request, count)
	rest := data[headerBytes:]
	for i := range e.requests {
		var err error
		if rest, err = cutRequest(rest, &e.requests[i]); err != nil {
			return entry{}, err
		}
	}
	return e, nil
}

func cutRequest(requests []byte, into *world.Request) (rest []byte, err error) {
	if len(requests) < lengthBytes || int(binary.BigEndian.Uint32(requests)) > len(requests)-lengthBytes {
		return nil, errDamaged
	}
	end := lengthBytes + int(binary.BigEndian.Uint32(requests))
	// A string for each, so that a name which the state keeps does not keep the whole entry.
	return requests[end:], world.Decode(string(requests[lengthBytes:end]), into)
}
