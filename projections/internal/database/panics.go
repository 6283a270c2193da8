package database

import (
	"errors"
	"syscall"
)

// OnDiskPanic, when deferred, hands fatal a failure of the disk that Pebble has raised
// as a panic. Each goroutine that writes in the background needs it.
func OnDiskPanic(fatal func(error)) {
	raised := recover()
	if err, _ := raised.(error); errors.As(err, new(syscall.Errno)) {
		fatal(err)
	}
	if raised != nil {
		panic(raised)
	}
}
