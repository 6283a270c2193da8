// Package game holds the commands that take a game as a folder.
package game

// Commands are this package's subcommands.
type Commands struct {
	Game struct {
		Deploy deployCommand `cmd:"" help:"Apply a folder's settings and batches in one commit, or nothing."`
		Test   testCommand   `cmd:"" help:"Run a folder's tests on a world in memory. It needs no node."`
	} `cmd:"" help:"Deploy and test a game that is kept as a folder."`
}
