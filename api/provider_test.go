package api_test

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"
)

const redirectURI = "https://game.invalid/back"

// A provider is a process of the npm package oidc-provider. It stands behind a proxy, so that its address outlasts it.
type provider struct {
	t      *testing.T
	port   atomic.Pointer[string] // of the process, or nil while there is none
	issuer string
	key    *rsa.PrivateKey
	keyID  string
	stop   func()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startProvider(t *testing.T) *provider {
	if os.Getenv("CADASTRE_OIDC_PROVIDER") == "" {
		t.Skip(`this test needs "npm install --prefix DIR oidc-provider", and that DIR in CADASTRE_OIDC_PROVIDER`)
	}
	p := &provider{t: t}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		port := p.port.Load()
		if port == nil {
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + *port}).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	p.issuer = front.URL
	p.startWithNewKey()
	return p
}

func newRSAKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	return key
}

func (p *provider) startWithNewKey() {
	p.key, p.keyID = newRSAKey(p.t), rand.Text()
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key, KeyID: p.keyID, Use: "sig"}}})
	check(p.t, err)
	process := exec.Command("node", "testdata/provider.mjs", os.Getenv("CADASTRE_OIDC_PROVIDER"), p.issuer, string(keys))
	process.Stderr = p.t.Output()
	out, err := process.StdoutPipe()
	check(p.t, err)
	check(p.t, process.Start())
	p.stop = sync.OnceFunc(func() {
		p.port.Store(nil)
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	p.t.Cleanup(p.stop)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if port, listening := strings.CutPrefix(lines.Text(), "listening on "); listening {
			p.port.Store(&port)
			return
		}
	}
	p.t.Fatal("the provider did not start")
}

func (p *provider) settings() string {
	return fmt.Sprintf(`{"logins":{"idp":{"issuer":%q,"audiences":["phone","browser"]}}}`, p.issuer)
}

// signIn goes through the provider's pages as a person would, and returns the ID token that the client gets.
func (p *provider) signIn(person, client string) string {
	jar, err := cookiejar.New(nil)
	check(p.t, err)
	browser := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if "http://"+next.URL.Host != p.issuer {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	defer browser.CloseIdleConnections()
	query := url.Values{"client_id": {client}, "response_type": {"code"}, "scope": {"openid"}, "redirect_uri": {redirectURI}}
	page, err := browser.Get(p.issuer + "/auth?" + query.Encode())
	for _, form := range []url.Values{{"prompt": {"login"}, "login": {person}, "password": {"any"}}, {"prompt": {"consent"}}} {
		check(p.t, err)
		page.Body.Close()
		page, err = browser.PostForm(page.Request.URL.String(), form)
	}
	check(p.t, err)
	page.Body.Close()
	back, err := page.Location()
	check(p.t, err)
	page, err = browser.PostForm(p.issuer+"/token", url.Values{"grant_type": {"authorization_code"}, "code": {back.Query().Get("code")},
		"redirect_uri": {redirectURI}, "client_id": {client}, "client_secret": {"secret"}})
	check(p.t, err)
	defer page.Body.Close()
	var tokens struct {
		IDToken string `json:"id_token"`
	}
	if check(p.t, json.NewDecoder(page.Body).Decode(&tokens)); tokens.IDToken == "" {
		p.t.Fatalf("the provider gave %s and no ID token", page.Status)
	}
	return tokens.IDToken
}
