// Package audit holds the commands that export, verify and replay the history.
package audit

// Commands are this package's subcommands.
type Commands struct{}
