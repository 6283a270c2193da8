// Package web serves the browser app and the JavaScript client, both embedded in the binary.
//
// The files under static/ are served as they are written: there is no build step. Only the client's
// modules are joined into one file, when a node starts. The files know the server only through its
// public HTTP API, and this package knows nothing about the world.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"example.com/cadastre/api/internal/compression"
)

//go:embed static
var static embed.FS

// contentSecurityPolicy lets a page load nothing from elsewhere and run nothing inline. Trusted
// Types with no policy make innerHTML and its kin throw, so players' text cannot become markup
// even through a mistake in the app.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes stands in for package mime, whose answers depend on the host: a browser refuses a
// module that is served under the wrong type.
var contentTypes = map[string]string{
	".css":  "text/css; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

type file struct {
	content     compression.File
	contentType string
	etag        string
}

// site holds every file by the path of its URL.
type site map[string]file

// Handler serves the app at / and under /app/, and the JavaScript client at /client.js.
func Handler() http.Handler {
	files := site{}
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if name == "static/client" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		read := fs.ReadFile
		if name == "static/client.js" {
			read = bundle
		}
		content, err := read(static, name)
		sum := sha256.Sum256(content)
		url := strings.TrimSuffix(strings.TrimPrefix(name, "static"), "index.html")
		files[url] = file{compression.NewFile(content), contentTypes[path.Ext(name)], fmt.Sprintf(`"%x"`, sum[:16])}
		return err
	})
	if err != nil {
		panic(err) // The files are part of the binary, so reading them cannot fail.
	}
	return files
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f, ok := s[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", f.contentType)
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	// The URLs carry no version, so a browser must revalidate, or it would mix the modules of two releases.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", f.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content.For(r.Header, header)))
}
