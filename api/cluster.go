package api

import (
	"io"

	"example.com/cadastre/raftnode"
)

var _ = addRoute(get, "/v1/cluster", operators, singleRead, readCluster)

func readCluster(c *call) (answer, error) {
	cluster, err := c.server.node.Cluster(c.ctx)
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(cluster)
}

var _ = addRoute(del, "/v1/cluster/nodes/:id", operators, unkeyedWrite, removeNode)

func removeNode(c *call) (answer, error) {
	return c.clusterAfter(c.server.node.Remove(c.ctx, c.param("id")))
}

var _ = addRoute(post, "/v1/cluster/nodes/:id/promote", operators, unkeyedWrite, promoteNode)

func promoteNode(c *call) (answer, error) {
	return c.clusterAfter(c.server.node.Promote(c.ctx, c.param("id")))
}

var _ = addRoute(post, "/v1/cluster/nodes/:id/demote", operators, unkeyedWrite, demoteNode)

func demoteNode(c *call) (answer, error) {
	return c.clusterAfter(c.server.node.Demote(c.ctx, c.param("id")))
}

var _ = addRoute(post, "/v1/cluster/step-down", operators, unkeyedWrite, stepDown)

func stepDown(c *call) (answer, error) {
	return c.clusterAfter(c.server.node.StepDown(c.ctx))
}

var _ = addRoute(post, "/v1/cluster/rotate", admins, unkeyedWrite, rotateSecret)

func rotateSecret(c *call) (answer, error) {
	if err := c.decodeNothing(); err != nil {
		return answer{}, err
	}
	c.releaseStore() // a node that replaces its store waits for the holders
	rotated, err := c.server.node.Rotate(c.ctx, c.actor)
	if err != nil {
		return answer{}, err
	}
	c.setSeq(rotated.Seq)
	return jsonAnswer(rotated)
}

// clusterAfter answers with the cluster as a change has left it, or with the error of that change.
func (c *call) clusterAfter(err error) (answer, error) {
	if err != nil {
		return answer{}, err
	}
	return readCluster(c)
}

var _ = addRoute(get, "/v1/backup", admins, historyRead, backUp)

func backUp(c *call) (answer, error) {
	return downloadAnswer("application/octet-stream", func(w io.Writer) error { return raftnode.Backup(c.ctx, c.store, w) }), nil
}
