package snapshots

import (
	"slices"
	"strings"
	"testing"
)

// FuzzSnapshotStream holds that a stream writes only inside its own directory,
// and leaves nothing if it is refused.
func FuzzSnapshotStream(f *testing.F) {
	meta, archive := send(f)
	f.Add(archive)
	f.Add([]byte(strings.Replace(string(archive), "OPTIONS-04", "../current", 1)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if len(stream) == 0 {
			return // Raft refuses a stream that is shorter than its label
		}
		store, state := newStore()
		dir, err := receive(store, meta, stream)
		want := []string{"LOCK"}
		if err == nil {
			want = append(want, state.disk.PathBase(dir))
			if files := must(measure(state.disk, dir)); files.size > int64(len(stream)) {
				t.Fatalf("%d bytes became %d", len(stream), files.size)
			}
		}
		if got := slices.Sorted(slices.Values(must(state.disk.List("/data")))); !slices.Equal(got, want) || len(must(state.disk.List("/"))) != 1 {
			t.Fatalf("after %v the disk holds:\n%s", err, state.disk)
		}
	})
}
