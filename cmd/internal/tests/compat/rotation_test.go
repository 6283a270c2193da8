package compat

import (
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestARotationWaitsForTheLastNodeOfTheOldBuild(t *testing.T) {
	t.Parallel()
	n1 := oldNode(t, "n1").Start()
	n2 := oldNode(t, "n2", "--join", n1.URL()).Start()
	harness.AwaitVoters(t, n1, n2)
	n2.Args = nil
	upgrade := func(node *harness.Node) {
		node.Stop()
		node.Program, node.Env = "", []string{"CADASTRE_SECRET=a secret that comes with the new build", "CADASTRE_OLD_SECRET=" + harness.Secret}
		node.Start()
		harness.AwaitVoters(t, n1, n2)
	}
	upgrade(n2)
	n2.Run("cluster", "rotate").Fails(t, "the node n1 knows 1: upgrade or remove it")
	upgrade(n1)
	// The leader records the new build a moment after the node is ready.
	harness.Until(t, "the secret is rotated", func() bool { return n2.Run("cluster", "rotate").Exit == 0 })
	n1.Run("cluster", "list").Fails(t, "retired")
}
