package api

import (
	"cmp"
	"net/http"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var _ = addRoute(put, "/v1/players/:id/name", accountManagers, keyedWrite, setName)

func setName(c *call) (answer, error) {
	var body struct {
		Name string `json:"name"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	command, err := world.NewSetName(c.person().Player, body.Name)
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, command)
}

var _ = addRoute(del, "/v1/players/:id/name", accountManagers, keyedWrite, removeName)

func removeName(c *call) (answer, error) { return c.writeFromPath(&world.SetName{Person: c.person()}) }

var _ = addRoute(get, "/v1/players", readers, listRead.honouring("name "+paging), findPlayers)

// findPlayers lists those who have a name, in the order of their names' keys.
func findPlayers(c *call) (answer, error) {
	limit, err := c.pageLength()
	prefix := c.query("name")
	if !utf8.ValidString(prefix) || utf8.RuneCountInString(prefix) > world.MaxIDLength {
		err = cmp.Or(err, world.Reject(world.Invalid, "name must be the beginning of a name, of up to %d characters", world.MaxIDLength))
	}
	if err != nil {
		return answer{}, err
	}
	type named struct {
		ID   world.PlayerID `json:"id"`
		Name string         `json:"name"`
	}
	return c.view(func(v *projections.View) (any, error) {
		var page struct {
			Players []named `json:"players"`
			Next    string  `json:"next,omitzero"`
		}
		var last string
		for key, player := range v.NamesFrom(world.NameKey(prefix), c.query("after")) {
			if int64(len(page.Players)) == limit {
				page.Next = last
				break
			}
			page.Players, last = append(page.Players, named{player, v.Name(player)}), key
		}
		return page, nil
	})
}
