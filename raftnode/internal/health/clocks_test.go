package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestAClockIsWrongIfItIsFarFromMostVoters(t *testing.T) {
	for _, c := range []struct {
		offsets []time.Duration // of the other voters; 1 is no answer
		want    string
	}{
		{[]time.Duration{0, time.Hour}, ""},
		{[]time.Duration{1, time.Hour}, ""},
		{[]time.Duration{4 * time.Second, -4 * time.Second}, ""},
		{[]time.Duration{-time.Hour, -time.Hour}, "1h0m0s ahead of"},
		{[]time.Duration{time.Minute}, "1m0s behind"},
		{[]time.Duration{0, 0, time.Hour, time.Hour}, ""},
		{[]time.Duration{0, time.Hour, time.Hour, time.Hour}, "behind"},
		{nil, ""},
	} {
		servers, accounts := []raft.Server{{ID: "n0"}}, []peerAccount{}
		for i, offset := range c.offsets {
			if servers = append(servers, raft.Server{ID: raft.ServerID(fmt.Sprint("n", i+1))}); offset != 1 {
				accounts = append(accounts, peerAccount{server: servers[i+1], offset: offset})
			}
		}
		if got := skewOf("n0", servers, accounts); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("with peers at %v: %q", c.offsets, got)
		}
	}
}
