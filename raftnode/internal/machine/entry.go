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
// leader may propose it. When a command is added or its rule changes, raise
// Format, and return the new number for that command alone.
func AppendRequest(buffer []byte, request *world.Request) (_ []byte, format byte, _ error) {
	if request.Command == nil {
		return buffer, 0, world.Reject(world.Invalid, "the request holds no command")
	}
	start := len(buffer) + lengthBytes
	buffer = world.Encode(append(buffer, 0, 0, 0, 0), request)
	binary.BigEndian.PutUint32(buffer[start-lengthBytes:], uint32(len(buffer)-start))
	switch request.Command.(type) {
	case *world.RetryTimer, *world.CancelTimer, *world.Step, *world.Conditional:
		return buffer, 2, nil
	}
	return buffer, 1, nil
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
	var encoded [][]byte
	for rest := data[headerBytes:]; len(rest) > 0; {
		if len(rest) < lengthBytes || int(binary.BigEndian.Uint32(rest)) > len(rest)-lengthBytes {
			return entry{}, errDamaged
		}
		end := lengthBytes + int(binary.BigEndian.Uint32(rest))
		encoded, rest = append(encoded, rest[lengthBytes:end]), rest[end:]
	}
	e.requests = make([]world.Request, len(encoded))
	for i := range encoded {
		// A string for each, so that a name which the state keeps does not keep the whole entry.
		if err := world.Decode(string(encoded[i]), &e.requests[i]); err != nil {
			return entry{}, err
		}
	}
	return e, nil
}
