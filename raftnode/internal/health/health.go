// Package health looks for what is wrong with a node, and mends it. A [Checker]
// compares the node with its peers, a [Scrubber] reads its files, and a [Repairer]
// replaces what those find wanting. They tell each other only through the findings.
package health

import (
	"log/slog"
	"time"

	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
)

// Options are what the package is told of its node.
type Options struct {
	ScrubInterval time.Duration
	MinFreeBytes  uint64
	Logger        *slog.Logger
	Fatal         func(error)
}

// local is what each of the three types needs of its own node.
type local struct {
	storage  *storage.Storage
	findings *findings.Record
	tasks    *tasks.Group
	options  Options
}

// noteDamage keeps the first that was found, and adds what follows from each.
func (l *local) noteDamage(err error, follows func(*findings.Findings)) {
	l.findings.Note(func(f *findings.Findings) {
		if follows(f); f.Damage == "" {
			f.Damage = err.Error()
		}
	})
}
