package manualtest

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var repository = os.DirFS("../../../..")

// A block is a fenced block of a page.
type block struct {
	language, text string
	// adjoins says that no prose stands between it and the block before.
	adjoins bool
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// readPage splits a page into its prose and its blocks.
func readPage(t *testing.T, name string) (prose string, blocks []block) {
	t.Helper()
	page, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	between := fence.Split(string(page), -1)
	for i, match := range fence.FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, block{match[1], match[2], strings.TrimSpace(between[i]) == ""})
	}
	return strings.Join(between, ""), blocks
}

var (
	codeSpan   = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInSlugs = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

// anchors returns those of a page's headings, as GitHub makes them.
func anchors(prose string) (slugs []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		slug := strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[slug]++; seen[slug] > 1 {
			slug += "-" + strconv.Itoa(seen[slug]-1)
		}
		slugs = append(slugs, slug)
	}
	return slugs
}

func TestLinksLeadSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	pages, _ := fs.Glob(repository, "docs/*.md") // the pattern is sound
	unlisted := slices.Clone(pages)
	for _, page := range append(pages, "README.md") {
		prose, _ := readPage(t, page)
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose, ""), -1) {
			to, err := url.Parse(match[1])
			if err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			} else if to.IsAbs() {
				continue
			}
			target := page
			if to.Path != "" {
				target = path.Join(path.Dir(page), to.Path)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			} else if to.Fragment != "" {
				if prose, _ := readPage(t, target); !slices.Contains(anchors(prose), to.Fragment) {
					t.Errorf("%s links to %s, and that page has only the anchors %v", page, match[1], anchors(prose))
				}
			}
			if page == "README.md" {
				unlisted = slices.DeleteFunc(unlisted, func(name string) bool { return name == target })
			}
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("README.md does not link to %v", unlisted)
	}
}
