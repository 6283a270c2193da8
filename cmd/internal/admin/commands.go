// Package admin holds the commands that mint tokens, change settings and name the build.
package admin

// Commands are this package's subcommands.
type Commands struct{}
