// Package timers holds the commands that list, retry and cancel timers.
package timers

import (
	"example.com/cadastre/api/client"
)

// Commands are this package's subcommands.
type Commands struct {
	Timers struct {
		List   listCommand   `cmd:"" help:"List the timers that are pending or have failed."`
		Retry  retryCommand  `cmd:"" help:"Run failed timers again."`
		Cancel cancelCommand `cmd:"" help:"Drop timers without running them."`
	} `cmd:"" help:"See to the timers that batches have set."`
}

// filterFlags choose timers. A timer must match all that are given.
type filterFlags struct {
	State  client.TimerState `enum:",pending,failed" default:"" placeholder:"STATE" help:"Only timers that are pending, or failed."`
	Batch  string            `placeholder:"NAME" help:"Only timers that run this batch."`
	Player string            `placeholder:"ID" help:"Only timers of this player."`
}

func (f filterFlags) filter() client.TimerFilter { return client.TimerFilter(f) }
