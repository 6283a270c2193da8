package api

import (
	"hash/crc32"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// An entity tag is "EPOCH-VERSION", and then "-" and a variant if one version has several forms.

// sendPage answers with a view, or with 304 to a caller who has it.
func (c *call) sendPage(page projections.Page, variant string) error {
	if page.Version == 0 { // a map that never held a city, whose grid can still change
		variant = "-" + strconv.FormatUint(uint64(crc32.ChecksumIEEE(page.Body)), 36)
	}
	etag := `"` + c.store.World().Epoch + "-" + strconv.FormatUint(uint64(page.Version), 10) + variant + `"`
	c.setHeader("Etag", etag)
	c.setSeq(page.Seq)
	for held := range c.etags("If-None-Match") {
		if held == etag || held == "*" {
			return c.send(http.StatusNotModified, jsonType, nil)
		}
	}
	return c.send(http.StatusOK, jsonType, page.Body)
}

// ifMatch returns the versions that the request accepts, or none if it accepts any.
func (c *call) ifMatch() (versions []world.Seq) {
	for etag := range c.etags("If-Match") {
		if etag == "*" {
			return nil
		}
		// A tag that is not of this epoch stands as version 0, which no city has.
		var version uint64
		if rest, ours := strings.CutPrefix(strings.Trim(etag, `"`), c.store.World().Epoch+"-"); ours {
			digits, _, _ := strings.Cut(rest, "-")
			version, _ = strconv.ParseUint(digits, 10, 64)
		}
		versions = append(versions, world.Seq(version))
	}
	return versions
}

// etags yields the tags in a header. A proxy that compresses marks ours as weak, which changes nothing.
func (c *call) etags(header string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, list := range c.Request().Header[header] {
			for etag := range strings.SplitSeq(list, ",") {
				if !yield(strings.TrimPrefix(strings.TrimSpace(etag), "W/")) {
					return
				}
			}
		}
	}
}
