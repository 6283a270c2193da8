package harness

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

const storeUser, storePassword = "cadastre", "only for these tests"

// An Archive is a bucket of a real MinIO server on loopback, behind a proxy that can fail.
// On a machine without that program it is a directory, which never fails.
type Archive struct {
	URL string
	Env []string // the credentials, for each process that is given the URL
	// Dir holds the server's data, or the archive itself.
	Dir string

	failing atomic.Uint32 // of a hundred requests
	// Faults counts the requests that were refused or stalled, or whose reply was lost.
	Faults atomic.Int64
}

// NewArchive returns an empty one, which lasts until the test ends.
func NewArchive(t testing.TB) *Archive {
	t.Helper()
	a := &Archive{Dir: t.TempDir()}
	program, err := exec.LookPath("minio")
	if err != nil {
		if os.Getenv("CADASTRE_REQUIRE_MINIO") != "" {
			t.Fatalf("%v, and CADASTRE_REQUIRE_MINIO forbids a directory in its place", err)
		}
		t.Log("there is no program minio, so the archive is a directory")
		a.URL = "file://" + filepath.ToSlash(a.Dir)
		return a
	}
	front := httptest.NewServer(a.inFrontOf(startMinIO(t, program, a.Dir)))
	t.Cleanup(front.Close)
	a.URL = "s3://worlds/test?endpoint=" + front.URL
	a.Env = []string{"AWS_ACCESS_KEY_ID=" + storeUser, "AWS_SECRET_ACCESS_KEY=" + storePassword, "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1"}
	return a
}

// startMinIO returns the address of a server that has the bucket "worlds", and that calls nobody.
func startMinIO(t testing.TB, program, dir string) (address string) {
	if err := os.Mkdir(filepath.Join(dir, "worlds"), 0o700); err != nil { // each folder is a bucket
		t.Fatal(err)
	}
	address, home := FreeAddress(t), t.TempDir()
	var log bytes.Buffer
	server := exec.Command(program, "server", dir, "--address", address, "--certs-dir", home, "--quiet")
	server.Env = []string{"HOME=" + home, "MINIO_ROOT_USER=" + storeUser, "MINIO_ROOT_PASSWORD=" + storePassword,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_CI_CD=on"}
	server.Stdout, server.Stderr = &log, &log
	dieWithParent(server)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		if _ = server.Wait(); t.Failed() {
			t.Logf("the log of MinIO:\n%.4000s", &log)
		}
	})
	Until(t, "MinIO is ready", func() bool {
		response, err := http.Get("http://" + address + "/minio/health/cluster")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return address
}

// CanFail reports whether Fail has any effect.
func (a *Archive) CanFail() bool { return a.Env != nil }

// Fail has so many of a hundred requests go wrong from now on. At 100 each is refused at once.
func (a *Archive) Fail(percent uint32) { a.failing.Store(percent) }

func (a *Archive) inFrontOf(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		failing := a.failing.Load()
		if rand.Uint32N(100) >= failing {
			proxy.ServeHTTP(w, r)
			return
		}
		a.Faults.Add(1)
		switch kind := rand.N(4); {
		case failing == 100, kind == 0:
			http.Error(w, "<Error><Code>XMinioStorageFull</Code><Message>The storage is full.</Message></Error>", http.StatusInsufficientStorage)
		case kind == 1:
			panic(http.ErrAbortHandler)
		case kind == 2: // It is carried out, and its reply is lost.
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			time.Sleep(rand.N(2 * time.Second))
			proxy.ServeHTTP(w, r)
		}
	})
}

// Flags have a node use the archive, with segments of that many events, and keep as many.
func (a *Archive) Flags(events string) []string {
	return []string{"--archive", a.URL, "--segment-events", events, "--keep-events", events}
}

// Restore runs "cadastre restore" from the archive into a node's directory, and gives the node the credentials.
func (a *Archive) Restore(node *Node, flags ...string) Outcome {
	node.t.Helper()
	command := Command(node.t, append([]string{"restore", "--from", a.URL, "--data", node.Dir}, flags...)...)
	command.Env, node.Env = append(command.Env, a.Env...), append(node.Env, a.Env...)
	return Finish(node.t, command)
}

// AwaitArchived waits until a restore from the archive would have all that the nodes have acknowledged.
func AwaitArchived(t testing.TB, nodes ...*Node) {
	t.Helper()
	began, admin := time.Now(), Client(t, nodes...)
	Until(t, "the archive has every event", func() bool {
		waited := time.Since(began).Seconds()
		cluster, _ := admin.Cluster(t.Context()) // a failure shows no leader
		leader, _ := cluster.Node(cluster.Leader)
		time.Sleep(50 * time.Millisecond)
		return leader.Archive.Problem == "" && leader.Archive.LagSeconds > 0 && leader.Archive.LagSeconds < waited
	})
}
