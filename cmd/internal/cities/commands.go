// Package cities moves cities between a world and a file.
package cities

// Commands are this package's subcommands.
type Commands struct{}
