// Package operate holds the operator's commands: serving, membership, backup and restore.
package operate

// Commands are this package's subcommands.
type Commands struct {
	Serve   serveCommand    `cmd:"" help:"Run a node."`
	Cluster clusterCommands `cmd:"" help:"List and change the members of a cluster."`
	Backup  backupCommand   `cmd:"" help:"Save the whole world to a file, while it runs."`
	Restore restoreCommand  `cmd:"" help:"Make a cluster of one from a backup."`
	Check   checkCommand    `cmd:"" help:"Look for damage in the data of a stopped node."`
}
