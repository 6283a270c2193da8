package operate

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/harness"
)

// startNginx runs the documented configuration, changed only in addresses and paths.
func startNginx(t *testing.T, nodes []*harness.Node) (url string) {
	program, err := exec.LookPath("nginx")
	if err != nil && os.Getenv("CADASTRE_REQUIRE_NGINX") == "" {
		t.Skip("nginx is not installed")
	}
	check(t, err)
	documented, err := os.ReadFile("../../../docs/deploy/nginx.conf")
	check(t, err)
	dir, address := t.TempDir(), harness.FreeAddress(t)
	site := strings.NewReplacer(
		"10.0.0.1:7400", nodes[0].HTTP, "10.0.0.2:7400", nodes[1].HTTP, "10.0.0.3:7400", nodes[2].HTTP,
		"listen 80", "listen "+address, "/var/log/nginx", dir,
	).Replace(string(documented))
	if strings.Contains(site, "10.0.0.") {
		t.Fatal("the configuration names a server that this test has not started")
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += fmt.Sprintf("%s_temp_path %s;\n", kind, dir)
	}
	main := fmt.Sprintf("daemon off; master_process off; pid %s/pid; events {} http { access_log off;\n%s }", dir, site)
	check(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(main), 0o600))

	nginx := exec.CommandContext(t.Context(), program, "-e", "stderr", "-c", filepath.Join(dir, "nginx.conf"))
	nginx.Stderr = t.Output()
	check(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() }) // killed with the context
	harness.Until(t, "nginx answers", func() bool {
		status, _ := send(t, http.MethodGet, "http://"+address+"/readyz", "")
		return status == http.StatusOK
	})
	return "http://" + address
}

func TestDocumentedNginxBalancesAndStreams(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 3, "--trusted-proxies", "127.0.0.1", "--election-timeout", "8s")
	url := startNginx(t, nodes)
	place := func(name string) {
		t.Helper()
		if status, body := send(t, http.MethodPost, url+"/v1/maps/Map_0%2C0", `{"name":"`+name+`"}`); status != http.StatusCreated {
			t.Fatalf("placing %s: %d %s", name, status, body)
		}
	}
	for range 6 {
		place("Oakford")
	}
	for _, node := range nodes {
		metric(t, node, `http_requests_total{method="POST",route="/v1/maps/:key",status="201"}`)
	}

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/v1/maps/Map/stream", nil)
	check(t, err)
	stream, err := http.DefaultClient.Do(request)
	check(t, err)
	defer stream.Body.Close()
	place("Streamside")
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), "Streamside"); {
		if !lines.Scan() {
			t.Fatalf("the stream ended: %v", lines.Err())
		}
	}

	before, _ := count(t, nodes[0])
	load := startLoad(t, 4, &harness.Node{HTTP: strings.TrimPrefix(url, "http://")})
	load.cities.Add(before)
	nodes[0].Stop() // the leader
	load.flow()
	load.assertExact(nodes[1:]...)
	if status, _ := send(t, http.MethodGet, url+"/metrics", ""); status != http.StatusNotFound {
		t.Errorf("/metrics is public: %d", status)
	}
}

// TestDocumentedUnitStartsANode runs the unit's command with the variables in its example.
func TestDocumentedUnitStartsANode(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../../docs/deploy/cadastre.service")
	check(t, err)
	first, second, credentials := harness.Serve(t), harness.NewNode(t, "n2"), t.TempDir()
	check(t, os.WriteFile(filepath.Join(credentials, "secret"), []byte(harness.Secret+"\n"), 0o400))
	text := strings.NewReplacer(
		"10.0.0.1:7400", first.HTTP, "10.0.0.2:7400", second.HTTP, "10.0.0.2:7401", second.Raft,
		"/var/lib/cadastre", second.Dir, "%d", credentials,
	).Replace(string(unit))
	if strings.Contains(text, "10.0.0.") {
		t.Fatal("the unit names a node that this test has not started")
	}

	command := strings.Fields(regexp.MustCompile(`(?m)^ExecStart=.*`).FindString(text))
	service := exec.CommandContext(t.Context(), harness.Binary(t), command[1:]...)
	service.Env, service.Stderr = regexp.MustCompile(`CADASTRE_\w+=\S+`).FindAllString(text, -1), t.Output()
	check(t, service.Start())
	t.Cleanup(func() { _ = service.Wait() }) // killed with the context
	harness.AwaitVoters(t, first, second)
}
