package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// profilerSource joins the program through a build overlay, so that the product
// itself has no profiling port.
const profilerSource = `package main

import (
	"net/http"
	_ "net/http/pprof"
	"os"
)

func init() {
	if address := os.Getenv("` + profilerVariable + `"); address != "" {
		go http.ListenAndServe(address, nil)
	}
}
`

const profilerVariable = "COMPARE_PROFILER"

// profilerOverlay returns the file to give to "go build -overlay".
func (l *lab) profilerOverlay(checkout string) (string, error) {
	source, overlay := l.path("profiler.go"), l.path("overlay.json")
	content, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(checkout, "cmd", "cadastre", "profiler.go"): source}})
	if err == nil {
		err = os.WriteFile(source, []byte(profilerSource), 0o600)
	}
	if err == nil {
		err = os.WriteFile(overlay, content, 0o600)
	}
	if err == nil {
		err = os.MkdirAll(l.Profile, 0o755)
	}
	return overlay, err
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// profile records Cadastre's first node for that long, and then its heap. The
// function that it returns waits for both.
func (l *lab) profile(ctx context.Context, s server, length time.Duration) (finish func() error) {
	c, isCadastre := s.(*cluster)
	if l.Profile == "" || !isCadastre {
		return func() error { return nil }
	}
	name := filepath.Join(l.Profile, notInFileName.ReplaceAllString(strings.ToLower(l.row.Name+" "+l.turn), "-"))
	save := func(kind, route string) error {
		profile, _, err := get(ctx, "http://"+c.nodes[0].profiler+"/debug/pprof/"+route, "")
		if err != nil {
			return err
		}
		return os.WriteFile(strings.TrimSuffix(name, "-")+"."+kind+".pprof", profile, 0o644)
	}
	recorded := make(chan error, 1)
	go func() { recorded <- save("cpu", fmt.Sprint("profile?seconds=", math.Ceil(length.Seconds()))) }()
	return func() error {
		if err := <-recorded; err != nil {
			return err
		}
		return save("heap", "heap")
	}
}
