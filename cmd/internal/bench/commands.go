// Package bench puts a cluster under load and reports what it took.
package bench

// Commands are this package's subcommands.
type Commands struct{}
