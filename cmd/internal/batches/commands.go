// Package batches holds the commands that manage a game's scripts.
package batches

// Commands are this package's subcommands.
type Commands struct{}
