package harness

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Nginx runs the documented configuration in front of three addresses, changed only in addresses and paths.
// All its logs are in the directory, and so are those that a distribution's nginx.conf sets.
func Nginx(t testing.TB, upstreams ...string) (url, dir string) {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		SkipUnlessRequired(t, "CADASTRE_REQUIRE_NGINX", err)
	}
	documented, err := os.ReadFile(filepath.Join(moduleRoot(), "docs/deploy/nginx.conf"))
	if err != nil {
		t.Fatal(err)
	}
	dir, address := t.TempDir(), FreeAddress(t)
	site := strings.NewReplacer(
		"10.0.0.1:7400", upstreams[0], "10.0.0.2:7400", upstreams[1], "10.0.0.3:7400", upstreams[2],
		"listen 80", "listen "+address, "/var/log/nginx", dir,
	).Replace(string(documented))
	if strings.Contains(site, "10.0.0.") {
		t.Fatal("the configuration names a server that this test has not started")
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += fmt.Sprintf("%s_temp_path %s;\n", kind, dir)
	}
	main := fmt.Sprintf("daemon off; master_process off; pid %s/pid; error_log %[1]s/error.log info; events {} http { access_log %[1]s/access.log;\n%s }", dir, site)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(main), 0o600); err != nil {
		t.Fatal(err)
	}

	nginx := exec.CommandContext(t.Context(), program, "-e", "stderr", "-c", filepath.Join(dir, "nginx.conf"))
	nginx.Stderr = t.Output()
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() }) // killed with the context
	url = "http://" + address
	Until(t, "nginx answers", func() bool { return isReady(url) })
	return url, dir
}

func isReady(url string) bool {
	probe := &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := probe.Get(url + "/readyz")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}
