package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

type clusterCommands struct {
	List     listCommand     `cmd:"" help:"Show each node's role, addresses, lag and health."`
	Remove   removeCommand   `cmd:"" help:"Take a node out of the cluster."`
	Promote  promoteCommand  `cmd:"" help:"Give a node a vote."`
	Demote   demoteCommand   `cmd:"" help:"Make a node a read replica."`
	StepDown stepDownCommand `cmd:"" help:"Have the leader hand over to another voter."`
	Rotate   rotateCommand   `cmd:"" help:"Retire the old secret, once every node has the new one."`
	Recover  recoverCommand  `cmd:"" help:"Make a stopped survivor a cluster of one, when the quorum is gone for good."`
}

// listing is what the commands share that end by showing the members.
type listing struct {
	connect.Flags
	JSON bool `help:"Print JSON in place of a table."`
}

func (l listing) show(ask func(*client.Client) (client.Cluster, error)) error {
	admin, err := l.Client()
	if err != nil {
		return err
	}
	cluster, err := ask(admin)
	if err != nil {
		return err
	}
	if l.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(cluster)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tROLE\tHTTP\tRAFT\tSEQ\tLAG\tHEALTH")
	for _, node := range cluster.Nodes {
		progress := "-\t-"
		if node.Seq > 0 {
			progress = fmt.Sprintf("%d\t%d", node.Seq, node.Lag)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", node.ID, role(cluster, node), node.HTTP, node.Raft, progress, cmp.Or(node.Problem, "healthy"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, node := range cluster.Nodes {
		if node.NewSecret != "" {
			fmt.Printf("%s has a new secret, with the fingerprint %s.\n", node.ID, node.NewSecret)
		}
	}
	return nil
}

func role(cluster client.Cluster, node client.Member) string {
	switch {
	case node.ID == cluster.Leader:
		return "leader"
	case node.Voter:
		return "voter"
	case node.Joining:
		return "joining"
	}
	return "non-voter"
}

type listCommand struct {
	Listing listing `embed:""`
}

func (*listCommand) Help() string {
	return `The node that you ask calls each of the others, so this works without a quorum. Lag is in events.

Example:

	cadastre cluster list --url http://10.0.0.1:7400`
}

func (c *listCommand) Run(ctx context.Context) error {
	return c.Listing.show(func(admin *client.Client) (client.Cluster, error) { return admin.Cluster(ctx) })
}

type removeCommand struct {
	ID      string  `arg:"" help:"The node's id."`
	Listing listing `embed:""`
}

func (*removeCommand) Help() string {
	return `The node may be up or down, and a leader hands over first. The change is refused if the healthy voters that remain would be no majority. Stop the node afterwards.

Example:

	cadastre cluster remove n3`
}

func (c *removeCommand) Run(ctx context.Context) error {
	return c.Listing.show(func(admin *client.Client) (client.Cluster, error) { return admin.RemoveNode(ctx, c.ID) })
}

type promoteCommand struct {
	ID      string  `arg:"" help:"The node's id."`
	Listing listing `embed:""`
}

func (*promoteCommand) Help() string {
	return `The node must have caught up. One that joined without --non-voter is promoted by itself.

Example:

	cadastre cluster promote n4`
}

func (c *promoteCommand) Run(ctx context.Context) error {
	return c.Listing.show(func(admin *client.Client) (client.Cluster, error) { return admin.PromoteNode(ctx, c.ID) })
}

type demoteCommand struct {
	ID      string  `arg:"" help:"The node's id."`
	Listing listing `embed:""`
}

func (*demoteCommand) Help() string {
	return `The node goes on serving reads and passing on writes, and no longer counts towards the quorum.

Example:

	cadastre cluster demote n4`
}

func (c *demoteCommand) Run(ctx context.Context) error {
	return c.Listing.show(func(admin *client.Client) (client.Cluster, error) { return admin.DemoteNode(ctx, c.ID) })
}

type stepDownCommand struct {
	Listing listing `embed:""`
}

func (*stepDownCommand) Help() string {
	return `The healthy voter that is furthest on takes over. Writes wait for it, and none fails.

Example:

	cadastre cluster step-down`
}

func (c *stepDownCommand) Run(ctx context.Context) error {
	return c.Listing.show(func(admin *client.Client) (client.Cluster, error) { return admin.StepDown(ctx) })
}
