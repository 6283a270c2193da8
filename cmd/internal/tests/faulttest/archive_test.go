//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"path/filepath"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// failingPercent of the requests to the store are refused, cut, stalled or left without a reply while a round is played.
const failingPercent = 10

// checkArchive holds a world that is restored from the archive alone to the cluster's last export.
func (c *cluster) checkArchive(archive *harness.Archive, end outcome) error {
	if archive.CanFail() && archive.Faults.Load() == 0 {
		return errors.New("no request to the store failed")
	}
	for _, node := range c.nodes {
		c.await(node.ID+" has dropped events", func() bool { return c.metric(node, "cadastre_oldest_local_seq") > 1 })
	}
	harness.AwaitArchived(c.t, c.nodes...)
	for _, node := range c.nodes {
		node.Kill()
	}
	restored, export := harness.NewNode(c.t, "restored", "--archive", archive.URL), filepath.Join(c.t.TempDir(), "restored.jsonl")
	archive.Restore(restored).OK(c.t)
	restored.Start().Run("audit", "export", export).OK(c.t)
	if verified := harness.Run(c.t, "audit", "verify", export, "--checkpoint", end.export); verified.Exit != 0 {
		return fmt.Errorf("the restored history does not extend the cluster's: %s", verified.Stderr)
	}
	live, err := c.get(restored, "/v1/digest")
	if replayed := harness.Run(c.t, "audit", "replay", export).OK(c.t); err == nil && replayed != live+"\n" {
		err = fmt.Errorf("the restored views have the digest %s, and a replay %s", live, replayed)
	}
	return err
}
