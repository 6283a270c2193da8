package world

import (
	"fmt"
	"regexp"
	"testing"
)

var keySyntax = regexp.MustCompile(`^Map(_(0|[1-9]\d?),(0|[1-9]\d?)){0,3}$`)

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"Map", "Map_2,2", "Map_99,0_4,3_8,9", "", "Map_", "Map_1", "Map_1,", "Map_01,1", "Map_100,1", "Map_256,0", "Map_1,1_", "Map_+1,1", "Map_1,1_1,1_1,1_1,1", "Map_١,١"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := ParseKey(text)
		if (err == nil) != keySyntax.MatchString(text) || err != nil && AsRejection(err) == nil {
			t.Fatalf("ParseKey(%q) gave %v", text, err)
		}
		stored, ok := KeyOfPath(string(key.AppendPath(nil)))
		if err == nil && (key.String() != text || !ok || stored != key) {
			t.Fatalf("%q reads as %s, and is stored as %s", text, key, stored)
		}
	})
}

func TestEachPositionIsOneSpot(t *testing.T) {
	grid := Grid{Regions: Size{2, 3}, Countries: Size{4, 1}, Cities: Size{3, 5}}
	for x := -1; x <= 24; x++ {
		for y := -1; y <= 15; y++ {
			spot, err := grid.SpotAt(Position{x, y})
			if inside := 0 <= x && x < 24 && 0 <= y && y < 15; inside != (err == nil) {
				t.Fatalf("%d,%d gave %v", x, y, err)
			} else if !inside {
				continue
			}
			want := fmt.Sprintf("Map_%d,%d_%d,0_%d,%d", x/12, y/5, x/3%4, x%3, y%5)
			if spot.String() != want || grid.Position(spot) != (Position{x, y}) || grid.Check(spot.Key()) != nil {
				t.Fatalf("%d,%d is %s, and back %v; want %s", x, y, spot, grid.Position(spot), want)
			}
		}
	}
}
