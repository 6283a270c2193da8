package operate

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/cadastre/cmd/internal/support/demo"
	"example.com/cadastre/cmd/internal/support/wholefile"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// claimForDemo marks a directory as the demo's, and returns the demo's settings.
// Simulated players would stay in a real world's history for good.
func claimForDemo(dir string, contents raftnode.Contents) (world.JSON, error) {
	marker := filepath.Join(dir, "demo")
	if _, err := os.Stat(marker); err == nil {
		return demo.Settings, nil
	}
	if contents.Data {
		return "", fmt.Errorf("%s holds a real world, which --demo would fill with simulated players: choose another directory with --data", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot create the data directory: %w", err)
	}
	return demo.Settings, wholefile.Write(marker, func(file io.Writer) error {
		_, err := fmt.Fprintln(file, `This world was made by "cadastre serve --demo", and may be deleted.`)
		return err
	})
}
