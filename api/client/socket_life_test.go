package client

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAnyMessageKeepsTheQuietStreamsOfItsSocketAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &socket{}
		quiet := newSocketStream(t.Context(), k, 1)
		k.calls = map[uint64]*socketCall{1: {stream: quiet}}
		signs := 0
		for range 60 {
			if k.noteLife(); quiet.unread.Len() > 0 {
				signs++
			}
			quiet.unread.Reset()
			time.Sleep(time.Second)
		}
		if signs != 12 {
			t.Errorf("a minute of messages gave the stream %d signs of life, want 12", signs)
		}
	})
}
