package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// Following returns a context that lasts while this node follows its cluster's
// history. Its cause is a rejection that says why the node does not.
func (n *Node) Following() context.Context { return n.health.followingContext() }

// Settings returns the world's settings as this node has them, or the defaults
// if it has no world. Unlike Store it answers in any condition.
func (n *Node) Settings() *world.Settings { return n.machine.Settings() }

// Notice takes any error that came of reading the node's store. If it means
// damage, the node acts on that at once, and not only when its scrub gets there.
func (n *Node) Notice(err error) { n.machine.Notice(err) }
