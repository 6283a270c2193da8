package demo

import (
	"fmt"
	"hash/crc32"
	"strings"

	"example.com/cadastre/api/client"
)

var (
	cityStarts = strings.Fields(`Alder Amber Ash Barley Birch Bram Briar Cinder Clay Copper Crow Dun Elder Elm Fair Fern
		Flint Fox Frost Glen Gold Hare Hazel Heather High Holly Iron Ivy Lark Linden Maple Marl Mill Mist Moss Oak Otter
		Raven Reed Rose Rowan Rush Salt Silver Slate Stone Swan Thorn Willow Wren`)
	cityEnds = strings.Fields(`bridge brook bury by combe crest cross dale den fell field ford gate haven hold holm hurst
		keep ley march mere mouth ridge stead stow ton vale watch well wick wood worth`)
	moods = strings.Fields(`bold brisk calm clever daring eager gentle golden grand hardy jolly keen lucky merry nimble
		noble proud quiet restless rusty sly stout swift wily`)
	beasts = strings.Fields(`badger bear bison crane falcon ferret finch fox hare heron ibex lynx marten mole moose newt
		otter owl raven seal stag stoat toad wolf`)
	givenNames = strings.Fields(`Ada Aldric Amara Ansel Astrid Bertil Brenna Cedric Dagny Edda Elric Emeka Farid Freya Gerda
		Gunnar Hana Hugo Idris Ilse Inés Ivo Jorun Kaito Leif Liora Mabel Milo Nadia Niamh Odo Orla Piet Priya Quill Runa
		Sanne Søren Tamsin Tariq Ulla Una Vera Wendel Xenia Yara Yusuf Zoë`)
	// The empty ones leave some settlers without a clan.
	clans = []string{
		"Amber League", "Black Sails", "Copper Crown", "Dawn Riders", "Fen Wardens", "Free Cities", "Grey Company", "House Heron",
		"Iron Pact", "Northern Watch", "Oak and Ash", "River Lords", "Salt Road", "Winter Wolves", "", "", "",
	}
	guilds = []string{"masons", "merchants", "rangers", "merchants", "masons", "merchants", "rangers"}
	trades = strings.Fields(`amber cloth fish grain honey iron pottery salt timber wine wool`)
)

// estateSide is the side of the square in which all cities have one owner, so that realms show on the map.
const estateSide = 7

// A settler is a simulated player.
type settler struct {
	id    string
	name  string
	clan  string
	guild string
}

func settlerAt(spot client.Position) settler {
	x, y := spot.X/estateSide, spot.Y/estateSide
	id := fmt.Sprintf("%s-%s-%d", pick(moods, x, y, 20), pick(beasts, x, y, 21), scatter(x, y, 22)%99+1)
	// Two estates can draw one id, so the rest follows from the id: nobody is in two guilds.
	letters := 0
	for _, letter := range id {
		letters += int(letter)
	}
	seed := int(crc32.ChecksumIEEE([]byte(id)) >> 1)
	name := pick(givenNames, seed, 0, 27) + " of " + cityNameAt(client.Position{X: seed})
	return settler{id: id, name: name, clan: pick(clans, seed, 0, 28), guild: pick(guilds, letters, 0, 23)}
}

func cityNameAt(spot client.Position) string {
	return pick(cityStarts, spot.X, spot.Y, 24) + pick(cityEnds, spot.X, spot.Y, 25)
}

func pick(words []string, x, y, layer int) string {
	return words[scatter(x, y, layer)%uint32(len(words))]
}
