package client

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
)

// nodes is the list of addresses, and the one in use.
type nodes struct {
	urls     []string
	failures atomic.Uint64
	// reached is set by the first answer. Until then a refused connection more
	// likely means a wrong address than a restart, and is not worth waiting out.
	reached atomic.Bool
}

// current returns the node to try, and a turn to give to leave should it fail.
func (n *nodes) current() (url string, turn uint64) {
	turn = n.failures.Load()
	return n.urls[turn%uint64(len(n.urls))], turn
}

// leave moves on by one node, however many calls saw the same one fail.
func (n *nodes) leave(turn uint64) {
	n.failures.CompareAndSwap(turn, turn+1)
}

// watermark is the latest event that a client has seen. A restore starts a new
// epoch and reuses sequence numbers, so a number counts only within its epoch.
type watermark struct {
	mutex sync.Mutex
	epoch string
	seq   uint64
}

func (w *watermark) load() (epoch string, seq uint64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.epoch, w.seq
}

// observe takes in an answer to a request that was sent during the given epoch.
func (w *watermark) observe(sentIn string, answer http.Header) {
	epoch := answer.Get(epochHeader)
	seq, _ := strconv.ParseUint(answer.Get(seqHeader), 10, 64)
	if epoch == "" || seq == 0 {
		return // A proxy answered, or a node that has no world yet.
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch w.epoch {
	case epoch:
		w.seq = max(w.seq, seq)
	case sentIn: // Otherwise this is a late answer from an epoch already left.
		w.epoch, w.seq = epoch, seq
	}
}

// A Cursor is a place in the world's history from which a stream can start. It
// may be stored, and is good at any node.
type Cursor string

func cursorOf(answer http.Header) Cursor {
	epoch, seq := answer.Get(epochHeader), answer.Get(seqHeader)
	if epoch == "" || seq == "" {
		return ""
	}
	return Cursor(epoch + "-" + seq)
}
