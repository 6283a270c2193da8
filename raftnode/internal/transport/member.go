package transport

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"
)

// A Member is what the cluster knows about one node. It travels as the node's
// Raft address, which Raft treats as opaque, and so is replicated, snapshotted
// and changed together with the membership itself.
type Member struct {
	ID string
	// Instance names one data directory. A node that lost its disk has also
	// lost its promises, and must not be taken for the node that made them.
	Instance string
	Raft     string // host:port
	HTTP     string // URL
	// Moves counts the changes of Raft, so that the newer of two addresses wins.
	Moves int
	// Format is the newest kind of entry that the node's build can apply.
	Format int
	// Archive identifies the archive that the node names, if it names one.
	Archive string
	// Joining marks a non-voter that gets its vote once it has caught up.
	Joining bool
}

// Address encodes m, as host:port?id=…&instance=….
func (m Member) Address() raft.ServerAddress {
	fields := url.Values{
		"id":       {m.ID},
		"instance": {m.Instance},
		"http":     {m.HTTP},
		"moves":    {strconv.Itoa(m.Moves)},
		"format":   {strconv.Itoa(m.Format)},
	}
	if m.Archive != "" {
		fields.Set("archive", m.Archive)
	}
	if m.Joining {
		fields.Set("joining", "1")
	}
	return raft.ServerAddress(m.Raft + "?" + fields.Encode())
}

// MemberAt decodes an address. Fields that a newer build added are ignored, and
// missing ones are zero.
func MemberAt(address raft.ServerAddress) Member {
	hostPort, query, _ := strings.Cut(string(address), "?")
	fields, _ := url.ParseQuery(query)
	moves, _ := strconv.Atoi(fields.Get("moves"))
	format, _ := strconv.Atoi(fields.Get("format"))
	return Member{
		ID:       fields.Get("id"),
		Instance: fields.Get("instance"),
		Raft:     hostPort,
		HTTP:     fields.Get("http"),
		Moves:    moves,
		Format:   format,
		Archive:  fields.Get("archive"),
		Joining:  fields.Has("joining"),
	}
}
