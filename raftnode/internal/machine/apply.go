package machine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"syscall"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/snapshots"
)

// Once this much waits in memory, it is committed before the next request is decided.
var maxPendingBytes = 32 << 20

// progressKey holds index(8) requests(8): the state includes that many requests
// of that entry, which lies past its position. Only an entry of the first format
// can be so large that it is committed in parts.
var progressKey = []byte("Nprogress")

var errMidEntry = errors.New("the state is in the middle of a large entry")

// applyEntry puts the requests of the entry at m.position to the rules of its
// format, and stages their events. The outcome lacks the results of those that
// the entry had no room for: they were not applied, and may be proposed again.
func (m *Machine) applyEntry(e entry, before snapshots.RaftPosition) (Outcome, error) {
	done, err := m.resume(e)
	if err != nil {
		return Outcome{}, err
	}
	// Nobody waits for the results from before a restart.
	results := make([]world.Result, done, len(e.requests))
	inParts, cost := done > 0, 0
	for _, request := range e.requests[done:] {
		if e.stamp.Format.BoundsCost() && cost >= rules.MaxEntryCost {
			break
		}
		if m.writer.PendingBytes() >= maxPendingBytes && (len(results) == 0 || !e.stamp.Format.BoundsCost()) {
			if err := m.commitPart(before, len(results)); err != nil {
				return Outcome{}, err
			}
			inParts = len(results) > 0
		}
		result, err := m.applyRequest(e, request)
		if err != nil {
			return Outcome{}, cannotApply(m.position.Index, err)
		}
		results, cost = append(results, result), cost+result.Cost
	}
	if inParts {
		m.writer.Note(progressKey, nil)
		// At once, so that no later entry finds this one's progress.
		err = m.writer.Commit(m.position.Append(nil))
	}
	return Outcome{Results: results, Seq: m.writer.State().Seq()}, err
}

func (m *Machine) applyRequest(e entry, request world.Request) (_ world.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// A row that could not be read may be the reason.
			err = errors.Join(m.writer.State().Err(), fmt.Errorf("the rule for %T failed: %v", request.Command, cause))
		}
	}()
	result, events := rules.Apply(m.writer.State(), e.stamp, request)
	m.writer.Append(events, e.seed)
	return result, m.writer.State().Err()
}

// commitPart commits all before the current entry, and so many of its requests.
func (m *Machine) commitPart(before snapshots.RaftPosition, requests int) error {
	if requests > 0 {
		m.options.Logger.Info("applying a large entry in parts", "entry", m.position.Index, "requests", requests)
		m.writer.Note(progressKey, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, m.position.Index), uint64(requests)))
	}
	if err := m.writer.Commit(before.Append(nil)); err != nil {
		return fmt.Errorf("cannot commit a part of entry %d to the state: %w", m.position.Index, err)
	}
	return nil
}

// resume returns how many of the current entry's requests the state holds already.
func (m *Machine) resume(e entry) (int, error) {
	if e.stamp.Format.BoundsCost() || len(e.requests) < 2 {
		return 0, nil
	}
	index, requests, err := readProgress(m.store.Load().DB())
	if err != nil || index != m.position.Index {
		return 0, err
	}
	return min(requests, len(e.requests)), nil
}

func readProgress(db pebble.Reader) (index uint64, requests int, err error) {
	value, closer, err := db.Get(progressKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, 0, nil
	}
	if err != nil {
		return 0, 0, err
	}
	defer closer.Close()
	if len(value) != 16 {
		return 0, 0, errors.New("the stored progress through an entry is damaged")
	}
	return binary.BigEndian.Uint64(value), int(binary.BigEndian.Uint64(value[8:])), nil
}

// checkWhole refuses a state that holds a part of an entry past its position. A
// build that knows only the first format would apply that part a second time.
func checkWhole(db pebble.Reader, position snapshots.RaftPosition) error {
	index, _, err := readProgress(db)
	if err == nil && index > position.Index {
		err = errMidEntry
	}
	return err
}

// cannotApply tells the operator the way out of an entry that stops every node.
func cannotApply(index uint64, cause error) error {
	if scrub.IsDamage(cause) || errors.As(cause, new(syscall.Errno)) { // the fault is this node's, not the entry's
		return fmt.Errorf("cannot apply entry %d of the write-ahead log: %w", index, cause)
	}
	return fmt.Errorf(`cannot apply entry %d of the write-ahead log: %w; if it stops every node and no other build applies it, `+
		`the last resort is "cadastre cluster recover --skip-entry %d"`, index, cause, index)
}
