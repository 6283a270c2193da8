package raftnode

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// Following returns a context that lasts while this node follows its cluster's
// history. Its cause is a rejection that says why the node does not.
func (n *Node) Following() context.Context { return n.alive }

// Settings returns the world's settings as this node has them, or the defaults
// if it has no world. Unlike Store it answers in any condition.
func (n *Node) Settings() *world.Settings { return n.machine.Settings() }
