package web

import (
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func get(handler http.Handler, url, etag string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("If-None-Match", etag)
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func TestEveryFileHasATypeThePolicyAndItsOwnETag(t *testing.T) {
	files := Handler().(site)
	otherETag := ""
	for url := range files {
		answer := get(files, url, otherETag)
		header := answer.Header()
		if answer.Code != http.StatusOK || answer.Body.Len() == 0 || header.Get("Content-Type") == "" {
			t.Errorf("%s: status %d, %d bytes of type %q", url, answer.Code, answer.Body.Len(), header.Get("Content-Type"))
		}
		if policy := header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", url, policy)
		}
		if again := get(files, url, header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s: status %d for its own ETag", url, again.Code)
		}
		otherETag = header.Get("ETag")
	}
}

// The API mounts only these paths, and the policy allows no other host.
func TestThePageReachesEveryFileAndNothingElse(t *testing.T) {
	files := Handler().(site)
	reference := regexp.MustCompile(`(?m)^(?:import|export) .* from "(.+)";$|<(?:link|script|img) [^>]*(?:href|src)="([^"]+)"`)
	reached := map[string]bool{}
	var visit func(url string)
	visit = func(url string) {
		if reached[url] {
			return
		}
		reached[url] = true
		f, ok := files[url]
		if !ok || url != "/" && url != "/client.js" && !strings.HasPrefix(url, "/app/") {
			t.Errorf("%s is loaded but not served", url)
		}
		for _, match := range reference.FindAllStringSubmatch(string(f.content.For(nil, http.Header{})), -1) {
			visit(path.Join(path.Dir(url), match[1]+match[2]))
		}
	}
	visit("/")
	for url := range files {
		if !reached[url] {
			t.Errorf("%s is served but never loaded", url)
		}
	}
}

func TestTheClientIsOneFileThatExportsOnlyItsPublicNames(t *testing.T) {
	source := get(Handler(), "/client.js", "").Body.String()
	got := regexp.MustCompile(`(?m)^(?:import|export)\b[^({]*|@import`).FindAllString(source, -1)
	slices.Sort(got)
	want := []string{"export class Cadastre ", "export class CadastreError extends Error ", "export function parseJSON", "export function stringifyJSON"}
	if !slices.Equal(got, want) {
		t.Errorf("the imports and exports are %q, want %q", got, want)
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, url := range []string{"/app", "/app/", "/app/missing.js", "/app/../web.go", "/package.json", "/client/json.js"} {
		if answer := get(Handler(), url, ""); answer.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", url, answer.Code)
		}
	}
}
