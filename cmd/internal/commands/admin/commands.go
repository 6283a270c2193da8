// Package admin holds the commands that mint tokens, change settings and name the build.
package admin

// Commands are this package's subcommands.
type Commands struct {
	Token   tokenCommand   `cmd:"" help:"Print a token for a role or a player."`
	Config  configCommands `cmd:"" help:"Read and change the world's settings."`
	Version versionCommand `cmd:"" help:"Print the versions of this build and of the formats that it writes."`
}
