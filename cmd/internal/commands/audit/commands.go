// Package audit holds the commands that export, verify and replay the history,
// and that rebuild a node's views from it.
package audit

// Commands are this package's subcommands.
type Commands struct {
	Audit struct {
		Export exportCommand `cmd:"" help:"Save every event, with a signed checkpoint."`
		Verify verifyCommand `cmd:"" help:"Check an export, with no server."`
		Replay replayCommand `cmd:"" help:"Fold an export, and print its digest or one view."`
	} `cmd:"" help:"Export the history, verify it and replay it."`
	Rebuild rebuildCommand `cmd:"" help:"Make a stopped node's views again from its log."`
}
