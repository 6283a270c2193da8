package rows

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
)

func TestACachedRowIsThatOfTheReadersMoment(t *testing.T) {
	c := NewCache(1, 0)
	expect := func(key string, at world.Seq, want string) {
		t.Helper()
		got, ok := c.get(key, at)
		if !ok {
			got = "a miss"
		}
		if got != want {
			t.Errorf("%s at event %d is %s, want %s", key, at, got, want)
		}
	}
	c.offer("read", "old", 1)
	c.advance(2, map[string]string{"read": "new", "late": "new"})
	c.offer("late", "old", 1)
	expect("read", 1, "a miss")
	expect("read", 2, "new")
	expect("late", 2, "a miss")
}

func TestTheRowCacheIsBoundedAndKeepsWhatIsRead(t *testing.T) {
	c, row := NewCache(1, 0), strings.Repeat("x", 4<<10)
	c.offer("busy", row, 1)
	c.offer("idle", row, 1)
	for n := range 3 * cacheBytes / len(row) {
		c.offer(fmt.Sprint(n), row, 1)
		if _, ok := c.get("busy", 1); !ok {
			t.Fatalf("a row in use was dropped after %d others", n)
		}
	}
	held := 0
	for i := range c.shards {
		held += (len(c.shards[i].young) + len(c.shards[i].old)) * len(row)
	}
	if _, kept := c.get("idle", 1); kept || held > cacheBytes {
		t.Errorf("the cache holds %d bytes; the idle row among them: %t", held, kept)
	}
}
