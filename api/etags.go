package api

import (
	"hash/crc32"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// An entity tag is "EPOCH-VERSION", and then "-" and a variant if one version has several forms.

// maxConditionTags bounds what a condition adds to the write-ahead log.
const maxConditionTags = 100

// pageAnswer answers with a view, or with 304 to a caller who has it.
func (c *call) pageAnswer(page projections.Page, variant string) (answer, error) {
	if page.Version == 0 { // a map that never held a city, whose grid can still change
		variant = variantOf(page.Body)
	}
	etag := `"` + c.store.World().Epoch + "-" + strconv.FormatUint(uint64(page.Version), 10) + variant + `"`
	c.setSeq(page.Seq)
	if c.header("If-Match") != "" && !c.namesTag("If-Match", etag) {
		return answer{}, world.Reject(world.VersionMismatch, "the view's ETag is %s, which If-Match does not name", etag)
	}
	if c.namesTag("If-None-Match", etag) {
		return answer{status: http.StatusNotModified, contentType: jsonType, etag: etag}, nil
	}
	return answer{status: http.StatusOK, contentType: jsonType, etag: etag, body: page.Body}, nil
}

func variantOf(body []byte) string {
	return "-" + strconv.FormatUint(uint64(crc32.ChecksumIEEE(body)), 36)
}

// versionedView is view for a value that has a version. The tag also covers its bytes, because a later build may add members.
func (c *call) versionedView(read func(*projections.View) (any, world.Seq, error)) (answer, error) {
	var page projections.Page
	err := c.store.Read(func(v *projections.View) error {
		c.setSeq(v.Seq())
		value, version, err := read(v)
		if err == nil {
			page.Seq, page.Version = v.Seq(), version
			page.Body, err = json.Marshal(value, json.Deterministic(true))
		}
		return err
	})
	if err != nil {
		return answer{}, err
	}
	return c.pageAnswer(page, variantOf(page.Body))
}

func (c *call) namesTag(header, etag string) bool {
	for held := range c.etags(header) {
		if held == etag || held == "*" {
			return true
		}
	}
	return false
}

// conditions returns what the request asks of the version of the thing that it changes.
func (c *call) conditions() (world.Conditional, error) {
	asked := world.Conditional{IfMatch: c.versions("If-Match"), IfNoneMatch: c.versions("If-None-Match")}
	if max(len(asked.IfMatch.Listed), len(asked.IfNoneMatch.Listed)) > maxConditionTags {
		return asked, world.Reject(world.Invalid, "If-Match and If-None-Match may each name %d tags", maxConditionTags)
	}
	return asked, nil
}

func (c *call) versions(header string) (versions world.Versions) {
	for etag := range c.etags(header) {
		if etag == "*" {
			return world.Versions{Any: true}
		}
		// A tag that is not of this epoch stands as version 0, which nothing has.
		var version uint64
		if rest, ours := strings.CutPrefix(strings.Trim(etag, `"`), c.store.World().Epoch+"-"); ours {
			digits, _, _ := strings.Cut(rest, "-")
			version, _ = strconv.ParseUint(digits, 10, 64)
		}
		versions.Listed = append(versions.Listed, world.Seq(version))
	}
	return versions
}

// onCondition wraps a command in its conditions. With none it returns the bare command, which every entry format can hold.
func onCondition(asked world.Conditional, command world.Command) world.Command {
	if asked.IfMatch.Empty() && asked.IfNoneMatch.Empty() {
		return command
	}
	asked.Command = command
	return &asked
}

// writeOnCondition is write for a command on something that has an entity tag.
func (c *call) writeOnCondition(command world.Command) (answer, error) {
	asked, err := c.conditions()
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, onCondition(asked, command))
}

// etags yields the tags in a header. Compression, here or at a proxy, marks ours as weak, which changes nothing.
func (c *call) etags(header string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, list := range c.headers[header] {
			for etag := range strings.SplitSeq(list, ",") {
				if !yield(strings.TrimPrefix(strings.TrimSpace(etag), "W/")) {
					return
				}
			}
		}
	}
}
