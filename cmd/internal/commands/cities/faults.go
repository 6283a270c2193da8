package cities

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
)

// faults counts all faults of a file, and keeps those that come first in it.
type faults struct {
	limit int // 0 keeps them all
	total int
	first []cityfile.Fault
}

func (f *faults) add(line int, format string, args ...any) {
	f.total++
	f.first = append(f.first, cityfile.Fault{Line: line, Cause: fmt.Sprintf(format, args...)})
	if f.limit > 0 && len(f.first) > 2*f.limit {
		f.trim()
	}
}

func (f *faults) trim() {
	slices.SortStableFunc(f.first, func(a, b cityfile.Fault) int { return cmp.Compare(a.Line, b.Line) })
	if f.limit > 0 {
		f.first = f.first[:min(len(f.first), f.limit)]
	}
}

func (f *faults) print(out io.Writer) {
	f.trim()
	for _, fault := range f.first {
		fmt.Fprintln(out, fault.Error())
	}
	if more := f.total - len(f.first); more > 0 {
		fmt.Fprintf(out, "and %s; --max-faults 0 lists them all\n", count(more, "more", "more"))
	}
}
