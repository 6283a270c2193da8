package api

import (
	"net/http"

	"example.com/cadastre/api/internal/compression"
	"example.com/cadastre/projections"
)

// An answer is compressed only if its handler asks for that. One that has a secret beside text that
// others choose must not ask: its length would tell an eavesdropper how alike the two are.
// A call over a socket has no Accept-Encoding, and so is never compressed.

// compressedPage is pageAnswer with gzip for a caller who accepts it.
func (c *call) compressedPage(page projections.Page, variant string) (answer, error) {
	a, err := c.pageAnswer(page, variant)
	if err != nil || !c.negotiate(&a, len(page.Body)) {
		return a, err
	}
	a.etag = compression.Weak(a.etag)
	if a.status == http.StatusOK {
		a.encoding, a.body = "gzip", page.Compressed(compression.Gzip)
	}
	return a, nil
}

// compressed returns an answer that has no ETag with gzip, for a caller who accepts it.
func (c *call) compressed(a answer) answer {
	if c.negotiate(&a, len(a.body)) {
		a.encoding, a.body = "gzip", compression.Gzip(a.body)
	}
	return a
}

// negotiate reports whether to compress a body of the given size, and notes if that depends on the request.
func (c *call) negotiate(a *answer, size int) bool {
	a.variesByEncoding = size >= compression.MinBytes
	return a.variesByEncoding && compression.Accepted(c.headers)
}
