// Package operate holds the operator's commands: serving, membership, backup and restore.
package operate

// Commands are this package's subcommands.
type Commands struct{}
