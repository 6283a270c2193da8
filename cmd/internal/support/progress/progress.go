// Package progress shows how far a long job has got, on standard error and only
// if that is a terminal, so that logs and pipes stay clean.
package progress

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Unknown is the total of a job whose size is not known ahead.
const Unknown = -1

// A Bar is one job's progress. It is safe for concurrent use. A failure to draw
// is no reason to stop the job, so its methods report none.
type Bar struct {
	bar *progressbar.ProgressBar // nil off a terminal
}

// Count starts a bar for a job of that many things.
func Count(label string, total int64) *Bar {
	return start(label, total, progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString(""))
}

// Bytes starts a bar for a job of that many bytes.
func Bytes(label string, total int64) *Bar {
	return start(label, total, progressbar.OptionShowCount(), progressbar.OptionShowBytes(true))
}

// Share starts a bar that shows only which share of the total is done.
func Share(label string, total int64) *Bar {
	return start(label, total)
}

func start(label string, total int64, options ...progressbar.Option) *Bar {
	if total == 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return &Bar{}
	}
	return &Bar{progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)...)}
}

// Add counts n more as done.
func (b *Bar) Add(n int64) {
	if b.bar != nil {
		_ = b.bar.Add64(n)
	}
}

// Set counts n in all as done.
func (b *Bar) Set(n int64) {
	if b.bar != nil {
		_ = b.bar.Set64(n)
	}
}

// Write counts the bytes as done, for [io.TeeReader] and [io.MultiWriter].
func (b *Bar) Write(done []byte) (int, error) {
	b.Add(int64(len(done)))
	return len(done), nil
}

// Close wipes the bar off the terminal. It may be called more than once.
func (b *Bar) Close() {
	if b.bar != nil {
		_ = b.bar.Finish()
	}
}
