// Package compression owns gzip over HTTP: who takes it, and making it.
//
// It must not decide which answers are safe to compress.
package compression

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// MinBytes is the least that is worth compressing. Less fits in one packet anyway.
const MinBytes = 1 << 10

// Accepted reports whether a request's Accept-Encoding takes gzip, and likes it no less than plain text.
func Accepted(request http.Header) bool {
	compressed, plain, others := -1.0, 0.0, 0.0
	for _, list := range request["Accept-Encoding"] {
		for item := range strings.SplitSeq(strings.ToLower(list), ",") {
			coding, parameter, weighted := strings.Cut(item, ";")
			weight := 1.0
			if weighted { // a weight that cannot be read counts as 0
				weight, _ = strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(parameter), "q="), 64)
			}
			switch strings.TrimSpace(coding) {
			case "gzip", "x-gzip":
				compressed = weight
			case "identity":
				plain = weight
			case "*":
				others = weight
			}
		}
	}
	if compressed < 0 {
		compressed = others
	}
	return compressed > 0 && compressed >= plain
}

type compressor struct {
	writer *gzip.Writer
	output bytes.Buffer
}

var compressors = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // it fails only for an unknown level
	return &compressor{writer: writer}
}}

// Gzip compresses a body.
func Gzip(body []byte) []byte {
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	c.output.Reset()
	c.writer.Reset(&c.output)
	_, _ = c.writer.Write(body) // a bytes.Buffer takes every write
	_ = c.writer.Close()
	return bytes.Clone(c.output.Bytes())
}

// A File is content that never changes. It is compressed when a caller first accepts that.
type File struct {
	plain      []byte
	compressed func() []byte
}

// NewFile returns the File with the given content.
func NewFile(content []byte) File {
	return File{content, sync.OnceValue(func() []byte { return Gzip(content) })}
}

// For returns the bytes to send for a request, and sets the headers that describe them. An ETag must be set before.
func (f File) For(request, response http.Header) []byte {
	if len(f.plain) < MinBytes {
		return f.plain
	}
	response.Add("Vary", "Accept-Encoding")
	if !Accepted(request) {
		return f.plain
	}
	response.Set("Content-Encoding", "gzip")
	if etag := response.Get("ETag"); etag != "" {
		response.Set("ETag", Weak(etag))
	}
	return f.compressed()
}

// Weak returns the entity tag of a compressed body, since a strong tag names one sequence of bytes.
func Weak(etag string) string { return "W/" + etag }
