package operate

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

var noSecret = []string{"CADASTRE_SECRET="}

func TestFirstStartMakesASecretAndItsAdviceWorks(t *testing.T) {
	t.Parallel()
	node := harness.NewNode(t, "n1")
	node.Env, node.Dir = noSecret, node.Dir+" of Ada's"
	node.Start().AwaitLog("Found a city")
	if info, err := os.Stat(filepath.Join(node.Dir, "secret")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the secret: %v, %v", info, err)
	}
	advice := regexp.MustCompile(`(?m)^  (?:Get a token|Found a city) +(.*)$`).FindAllStringSubmatch(node.Log(), -1)
	harness.NeedCurl(t)
	node.Stop()
	if strings.Contains(node.Log(), "level=WARN") {
		t.Error("a first start warns")
	}
	node.Start() // with the same secret
	shell := exec.Command("sh", "-c", advice[0][1]+"\n"+advice[1][1])
	shell.Env = []string{"PATH=" + os.Getenv("PATH")}
	if answer := harness.Finish(t, shell).OK(t); !strings.Contains(answer, `"seq":2`) {
		t.Fatalf("following %q gave %s", advice, answer)
	}
}

func TestMistakesGetOneClearLine(t *testing.T) {
	t.Parallel()
	running, stopped := harness.Serve(t), harness.Serve(t)
	stopped.Stop()
	file := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for says, args := range map[string][]string{
		"in use by another cadastre process": {"--data", running.Dir, "--http", running.HTTP},
		"another address with --http":        {"--http", running.HTTP},
		"another address with --raft":        {"--raft", running.Raft},
		"run a newer cadastre":               {"--data", filepath.Dir(file("node.json", `{"format":1000}`))},
		"belongs to the node n1":             {"--data", stopped.Dir},
		"holds a real world":                 {"--data", stopped.Dir, "--demo"},
		"needs 32 or more":                   {"--secret-file", file("secret", "hunter2")},
		"colour":                             {"--config", file("world.json", `{"colour":"red"}`)},
		"--non-voter needs --join":           {"--non-voter"},
		"--trusted-proxies":                  {"--trusted-proxies", "the office"},
		"cannot use --tls-cert":              {"--tls-cert", file("cert", ""), "--tls-key", file("key", "")},
		"not a host and a port":              {"--advertise-raft", "n2"},
	} {
		outcome := harness.Finish(t, harness.NewNode(t, "other", args...).Command())
		if outcome.Fails(t, says); strings.Count(outcome.Stderr, "\n") != 1 || outcome.Stdout != "" {
			t.Errorf("%q printed:\n%s%s", args, outcome.Stdout, outcome.Stderr)
		}
	}
	stopped.Env = noSecret
	harness.Finish(t, stopped.Command()).Fails(t, "give that one again")
	fresh(t, running, "/v1/maps/Map?")
}

func TestConfigShapesOnlyANewWorld(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "world.json")
	check(t, os.WriteFile(file, []byte(`{"max_cities_per_player": 3}`), 0o600))
	node := harness.Serve(t, "--config", file)
	node.Stop()
	check(t, os.WriteFile(file, []byte(`{"max_cities_per_player": 4}`), 0o600))
	node.Start().AwaitLog("config apply")
	if settings := fresh(t, node, "/v1/config?"); !strings.Contains(settings, `"max_cities_per_player":3`) {
		t.Fatalf("the settings are %s", settings)
	}
}

func TestNewSecretRevokesTokensAndKeepsTheCluster(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 2)
	for _, node := range nodes {
		node.Stop()
		node.Env = []string{"CADASTRE_SECRET=" + strings.Repeat("new ", 10)}
	}
	nodes[0].Launch()
	nodes[1].Start().Run("cluster", "list").Fails(t, "unauthenticated")
}

func TestJoinsOverHTTPS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))

	secure := harness.NewNode(t, "secure", "--tls-cert", certFile, "--tls-key", keyFile)
	secure.Launch()
	joined := harness.NewNode(t, "joined", "--join", "https://"+secure.HTTP)
	joined.Env = []string{"SSL_CERT_FILE=" + certFile}
	if members := joined.Start().Run("cluster", "list").OK(t); !strings.Contains(members, "https://"+secure.HTTP) {
		t.Fatalf("the members are:\n%s", members)
	}
}

func TestMetricsAndLog(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--log-format", "json", "--log-level", "debug")
	for range 2 {
		send(t, http.MethodPost, node.URL()+"/v1/maps/Map_0,0_0,0_1,1", `{"name":"Oakford"}`)
	}
	send(t, "BREW", node.URL()+"/made/up", "")
	stream, err := http.Get(node.URL() + "/v1/stats/stream")
	check(t, err)
	defer stream.Body.Close()
	for series, want := range map[string]float64{
		`http_requests_total{method="POST",route="/v1/maps/:key",status="201"}`:    1,
		`http_requests_total{method="POST",route="/v1/maps/:key",status="409"}`:    1,
		`http_request_duration_seconds_count{method="POST",route="/v1/maps/:key"}`: 2,
		"streams": 1, "seq": 2, "leader": 1, "ready": 1, "queue_depth": 0, "lag_entries": 0,
	} {
		harness.Until(t, series+" is counted", func() bool { return metric(t, node, series) == want })
	}
	for _, series := range []string{"commit_duration_seconds_count", "disk_free_bytes", "disk_state_bytes", "disk_wal_bytes"} {
		if metric(t, node, series) == 0 {
			t.Errorf("%s is 0", series)
		}
	}
	if _, page := send(t, http.MethodGet, node.URL()+"/metrics", ""); strings.Contains(page, "BREW") || strings.Contains(page, "/made/up") {
		t.Error("a caller can make up series without bound")
	}

	node.Stop() // though a stream is open
	node.Start().Stop()
	sources := map[string]bool{}
	for line := range strings.Lines(node.Log()) {
		var record struct{ From string }
		isBanner := line == "\n" || strings.HasPrefix(line, "  ") || strings.HasPrefix(line, "Cadastre is serving")
		if !isBanner && json.Unmarshal([]byte(line), &record) != nil || strings.Contains(line, harness.Secret) || strings.Contains(line, harness.AdminToken(t)) {
			t.Errorf("the log has the line %q", line)
		}
		sources[record.From] = true
	}
	if !sources["raft"] || !sources["pebble"] {
		t.Errorf("the log has lines from %v", sources)
	}
}

func TestDemoPlaysAndRestarts(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, "--demo")
	harness.Until(t, "a city is founded", func() bool {
		cities, _ := count(t, node)
		return cities > 0
	})
	node.Stop()
	node.Start().Stop()
}
