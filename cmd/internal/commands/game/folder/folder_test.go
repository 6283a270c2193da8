package folder

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/cadastre/eventlog/world"
)

type files = map[string]string

const run = "def run(ctx, args):\n    return \"Añil\"\n"

var clean = files{
	"settings.json":  "{\n  \"player_writes\": []\n}\n",
	"look.star":      "callable_by = 'players'\nread_only = True\n" + run,
	"tick.star":      "callable_by = \"server\"\nwhile False:\n    pass\n" + run + "    read_only = 5\n",
	"lib/rules.star": "MOTTO = \"\"\"One\nand two\"\"\"\n",
	"look_test.star": "def test_it(world):\n    pass\n",
}

// read reads the files from a folder with the name "game".
func read(t *testing.T, saved files) (*Game, error) {
	t.Chdir(t.TempDir())
	for name, text := range saved {
		name = filepath.Join("game", name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Read("game")
}

func TestFoldersReadTheSameHoweverTheyAreSaved(t *testing.T) {
	want := []any{
		world.JSON(`{"player_writes":[]}`),
		[]world.Script{{Name: "look", Source: clean["look.star"], ForPlayers: true, ReadOnly: true}, {Name: "tick", Source: clean["tick.star"]}},
		files{"lib/rules.star": clean["lib/rules.star"]},
		files{"look_test.star": clean["look_test.star"]},
	}
	same := func(text string) string { return text }
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			return text
		}
	}
	for way, save := range map[string]struct{ name, text func(string) string }{
		"clean":     {same, same},
		"CRLF":      {same, crlf},
		"BOM":       {same, func(text string) string { return "\uFEFF" + crlf(text) }},
		"UTF-16 LE": {same, utf16(unicode.LittleEndian)},
		"UTF-16 BE": {same, utf16(unicode.BigEndian)},
		"capitals":  {strings.NewReplacer("settings.json", "Settings.JSON", "lib/", "LIB/", "_test", "_Test", ".star", ".STAR").Replace, same},
	} {
		saved := files{}
		for _, litter := range []string{".look.star.swp", "look.star~", "#look.star#", ".#look.star", "._look.star", "~$look.star", "look.star.bak",
			"lib/.rules.star.swp", "lib/settings.json", "README.md", "notes.txt", "old/look.star", "drafts.star/a", ".git/config"} {
			saved[litter] = "\xff"
		}
		for name, text := range clean {
			saved[save.name(name)] = save.text(text)
		}
		game, err := read(t, saved)
		if err != nil {
			t.Fatalf("%s: %v", way, err)
		}
		if got := []any{game.Settings.Patch, game.Batches, game.Modules, game.Tests}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got\n%v\nwant\n%v", way, got, want)
		}
		if got, want := game.File("lib/rules.star"), filepath.Join("game", save.name("lib/rules.star")); got != want {
			t.Errorf("%s: the module's file is %s, want %s", way, got, want)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"a.star", "\ncallable_by = 'player'", `a.star:2:1: write callable_by = "players" or callable_by = "server"`},
		{"a.star", "callable_by = players", "a.star:1:1: write callable_by"},
		{"a.star", "callable_by = 'play' + 'ers'", "a.star:1:1: write callable_by"},
		{"a.star", "callable_by += 'players'", "a.star:1:1: write callable_by"},
		{"a.star", "read_only = 'True'", "a.star:1:1: write read_only = True or read_only = False"},
		{"a.star", "read_only = 1", "a.star:1:1: write read_only"},
		{"a.star", "x, read_only = 1, True", "a.star:1:4: write read_only"},
		{"a.star", "if False:\n    callable_by = 'players'", "a.star:2:5: write callable_by"},
		{"a.star", "for read_only in [True]:\n    pass", "a.star:1:5: write read_only"},
		{"a.star", "load('lib/a.star', 'read_only')", "a.star:1:21: write read_only"},
		{"a.star", "read_only = True\nread_only = False", "a.star:2:1: read_only is set a second time"},
		{"a.star", "def run(ctx, args)\n", "a.star:2:1: got newline, want ':'"},
		{"a.star", "\n# Espa\xf1ol", "a.star:2: this is not UTF-8"},
		{"a.star", "d\x00e\x00f\x00", "a.star:1: this is not UTF-8"},
		{"a.star", strings.Repeat("#", maxFileBytes+1), "a.star is larger than the 256 KiB"},
		{strings.Repeat("a", 65) + ".star", run, "it must have 1 to 64"},
		{"a.star.TXT", run, "a.star.TXT: an editor has added .txt"},
		{"settings.json", "{\r\n  \"guests\": true,\r\n}", "settings.json:3:1: invalid character '}'"},
		{"settings.json", "{\"guests\": true,\n \"guests\": false}", `settings.json:2:2: "guests" is set a second time`},
		{"settings.json", "[]", "settings.json:1:1: this must be one JSON object"},
		{"settings.json", "", "settings.json:1:1: this must be one JSON object"},
		{"README.md", "", "game holds no game"},
	} {
		if _, err := read(t, files{c.file: c.text}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

// A bar marks the member at fault, and stands for a new line.
func TestBlame(t *testing.T) {
	for text, reason := range map[string]string{
		`{"guests": true, |"gests": true}`:                                                     "",
		`{"stats": {"a": {}, "b": {"min": 1, |"mx": 2}}}`:                                      "",
		`{"stats": {"a": {"min": 1}, |"b": {"min": 3, "max": 2}}}`:                             "",
		`{"stats": {"a": {}, |"score": null}}`:                                                 "",
		`{|"map_reads": "none", "stats": {"score": null}, "derived": {"average score": null}}`: "",
		`{"stats": {"score": null}, "collections": {"a": {|"read": 1}}, "derived": null}`:      "",
		` {"collections": {"a": {|"read": "all"}, "b": {"read": "all"}}}`:                      "",
		`{"guests": true, |"player_writes": ["plac"]}`:                                         "",
		`{"stats": {"a": {}}, "derived": {|"each of them": {"of": "a", "per": "b"}}}`:          `derived figure "each of them" needs the stat "b"`,
		`{"guests": true, |"grid": {"regions": [1, 1]}}`:                                       "the grid is fixed once a city has been placed",
	} {
		settings, err := parseSettings("settings.json", strings.Replace(text, "|", "\n", 1))
		if err != nil {
			t.Fatal(err)
		}
		if got := settings.blame(world.DefaultSettings(), reason).Error(); got != "settings.json:2:1: "+reason {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
