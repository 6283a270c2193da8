package folder

import (
	"errors"
	"regexp"
	"strings"

	"example.com/cadastre/eventlog/world"
)

var placeInScript = regexp.MustCompile(`(?m)^( *)([^:\n]+\.star)(:\d+:\d+:)`)

// Locate turns the paths that begin the lines of a node's message or traceback into the names of the files.
func (g *Game) Locate(message string) string {
	return placeInScript.ReplaceAllStringFunc(message, func(place string) string {
		parts := placeInScript.FindStringSubmatch(place)
		return parts[1] + g.File(parts[2]) + parts[3]
	})
}

// Fault returns a node's reason for refusing the game, after the file and line at fault.
// It calls current for the node's settings if the fault is in the game's.
func (g *Game) Fault(reason string, current func() *world.Settings) error {
	if reason, is := strings.CutPrefix(reason, settingsPath+": "); is {
		return g.Settings.blame(current(), reason)
	}
	return errors.New(g.Locate(reason))
}
