// Package cities holds the commands that move cities between files and a world.
package cities

import (
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/eventlog/world"
)

// Commands are this package's subcommands.
type Commands struct {
	Import importCommand `cmd:"" help:"Place cities from a CSV, TSV or JSON Lines file."`
	Export exportCommand `cmd:"" help:"Write all cities, as of one moment, in a form that import reads."`
}

// viewOf converts a city as the API gives it into one as a file holds it.
func viewOf(city client.City) (view cityfile.View, err error) {
	view.Owner, view.Name = world.PlayerID(city.Owner), city.Name
	view.Position, view.Version = world.Position(city.Position), world.Seq(city.Version)
	view.Data, view.Private = world.JSON(city.Data).OrAbsent(), world.JSON(city.Private).OrAbsent()
	if acl := city.ACL; acl != nil {
		view.ACL = world.ACL{Read: convert[world.Principal](acl.Read), Write: convert[world.Principal](acl.Write), Manage: convert[world.Principal](acl.Manage)}
	}
	if view.Spot, err = world.ParseSpot(city.Key); err != nil {
		return view, fmt.Errorf("the node sent a city with a bad key: %w", err)
	}
	return view, nil
}

func convert[To, From ~string](list []From) (converted []To) {
	for _, item := range list {
		converted = append(converted, To(item))
	}
	return converted
}

var english = message.NewPrinter(language.English)

// count writes a number of things, as "1 city" or "18,508 cities".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return english.Sprintf("%d %s", n, many)
}
