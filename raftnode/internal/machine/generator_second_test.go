package machine

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
)

// This file generates the commands and settings that the first format lacks.

// secondOpening returns the requests that declare two collections and a login, and fill a record and a clan.
func (g generator) secondOpening() []world.Request {
	const settings = `{"collections":{"notes":{"player_writes":true,"max_per_player":2},"offers":{"read":"anyone"}},` +
		`"logins":{"id":{"issuer":"https://id.example","audiences":["game"]}}}`
	return []world.Request{
		{Actor: admin, Command: &world.Configure{Patch: settings}},
		{Actor: server, Command: &world.Group{Commands: []world.Command{
			&world.PutRecord{RecordID: world.RecordID{Collection: "notes", Key: "ada/0"}, Data: g.stored(g.crowd()), SetsOwner: true, Owner: "ada"},
			clanOf("elms", "bo"), memberOf("elms", "cy", true),
		}}},
	}
}

func (g generator) recordID() world.RecordID {
	id := world.RecordID{Collection: oneOf(g, "notes", "notes", "notes", "offers"), Key: oneOf(g, "ada/0", "ada/0", "ada/1", "bo/0")}
	switch g.IntN(12) {
	case 0:
		id.Key += g.word(g.near(world.MaxRecordKeyBytes/4, 2))
	case 1:
		id.Key = strings.Repeat(oneOf(g, "k", `"`, ".", "/", "\n"), g.near(world.MaxRecordKeyBytes, 2))
	case 2:
		id.Collection = g.word(g.near(world.MaxIDLength, 2))
	}
	return id
}

// recordChange is change for a record.
func (g generator) recordChange(owner world.PlayerID) world.Command {
	switch g.IntN(8) {
	case 0, 1, 2:
		return &world.PutRecord{RecordID: g.recordID(), Data: g.object(), SetsOwner: owner != "", Owner: oneOf(g, owner, owner, ""), ACL: oneOf(g, nil, new(g.acl()))}
	case 3:
		return &world.DeleteRecord{RecordID: g.recordID()}
	}
	return &world.PatchRecord{RecordID: g.recordID(), Data: g.object()}
}

// recordReads returns what a script may have read, mostly with the versions that hold.
func (g generator) recordReads() (reads []world.Read) {
	for range g.IntN(4) {
		id := g.recordID()
		span := world.RecordRange{Collection: id.Collection, Prefix: oneOf(g, "", "ada/"), Owner: oneOf(g, "", g.player()),
			Reverse: g.IntN(2) == 0, After: oneOf(g, "", id.Key), Through: oneOf(g, "", g.recordID().Key)}
		read := oneOf(g, rules.ReadOfRecord(id), rules.ReadOfRange(span))
		if !g.rarely() {
			read.Version = rules.Version(g.state, read)
		}
		reads = append(reads, read)
	}
	return reads
}

func (g generator) secondSettings() world.JSON {
	// many gives that many names the same value.
	many := func(most int, value any) map[string]any {
		members := map[string]any{}
		for i := range 1 + g.near(most-2, 2) {
			members[fmt.Sprint(g.word(61), i)] = value
		}
		return members
	}
	collection := map[string]any{"read": oneOf(g, "acl", "anyone", "anyone", "owners"), "player_writes": !g.rarely(), "max_per_player": g.number()}
	provider := map[string]any{"issuer": "https://id.example/" + strings.Repeat("a", g.near(2000, 4)), "audiences": slices.Repeat([]string{g.word(3)}, 1+g.near(15, 2))}
	periods := oneOf(g, nil, []string{"day"}, []string{"month", "week", "day", "day"}, []string{"year"})
	ranked := map[string]any{}
	for i := range 1 + g.near(31, 2) {
		ranked[fmt.Sprintf("s%04d", i)] = map[string]any{"periods": periods, "clans": !g.rarely()}
	}
	return g.stored(oneOf(g,
		map[string]any{"stats": ranked},
		map[string]any{"collections": many(world.MaxCollections, collection)},
		map[string]any{"collections": map[string]any{"offers": oneOf[any](g, collection, nil)}},
		map[string]any{"logins": many(world.MaxLogins, provider)},
		map[string]any{"map_reads": oneOf[any](g, "anyone", "owners", "acl", nil), "on_erase": oneOf(g, "", "b", g.word(g.near(world.MaxIDLength, 2)))},
		map[string]any{"stats": map[string]any{"s0000": map[string]any{"private": g.IntN(2) == 0}}},
		map[string]any{"stats": map[string]any{"s0000": map[string]any{"leaderboard": true, "periods": periods}}},
	))
}

func (g generator) accountChange(now world.Time) world.Command {
	person := world.Person{Player: g.player()}
	name := g.word(g.near(world.MaxIDLength, 2))
	login := world.Login{Player: person.Player, Provider: "id", Identity: fmt.Sprintf("%032x", g.IntN(3))}
	return oneOf[world.Command](g,
		&world.SetName{Person: person, Name: name, Key: world.NameKey(name)},
		&world.RevokeTokens{Holder: oneOf(g, person.Player.Actor(), server, world.PlayerID(world.GuestPrefix+"a").Actor()), Device: g.rarely()},
		&world.LinkLogin{Login: login, ByDevice: g.rarely()}, &world.UnlinkLogins{Person: person, Provider: "id"},
		&world.SetBan{Person: person, Banned: true, Reason: g.word(g.near(world.MaxReasonLength, 2)), Until: oneOf(g, 0, now+1, world.Time(g.number()))},
		&world.Erase{Person: person, Everything: true},
		&world.NameLeader{Membership: world.Membership{Clan: "elms", Player: person.Player}},
	)
}

// secondCommand returns one that the first format lacks.
func (g generator) secondCommand(now world.Time) (world.Actor, world.Command) {
	player := oneOf[world.PlayerID](g, "ada", "bo")
	versions := func() world.Versions {
		return world.Versions{Any: g.rarely(), Listed: slices.Repeat([]world.Seq{g.state.GameRecord(g.recordID()).Version}, g.near(100, 4)/2)}
	}
	switch g.IntN(16) {
	case 0:
		return world.System, oneOf[world.Command](g, &world.Step{}, &world.EndBan{Person: world.Person{Player: player}})
	case 1:
		return admin, oneOf[world.Command](g, &world.RetryTimer{ID: g.timer()}, &world.CancelTimer{ID: g.timer()}, &world.Conditional{Command: &world.Configure{Patch: g.settings()}})
	case 2, 3:
		return admin, &world.Configure{Patch: g.secondSettings()}
	case 4:
		script := world.Script{Name: "c", ReadOnly: g.IntN(2) == 0, Source: "#", Modules: g.stored(map[string]string{"lib/a.star": g.word(g.near(64<<10, 2))})}
		rotation := world.Rotation{OldKey: fmt.Sprint(g.IntN(2)), NewKey: fmt.Sprint(g.IntN(3)), Endorsement: "e", SealedKeys: strings.Repeat("k", g.near(4093, 2))}
		return admin, oneOf[world.Command](g, &world.StoreBatch{Script: script}, &world.RemoveBatch{Name: oneOf(g, "b", "c", "c")}, &world.RotateKey{Rotation: rotation})
	case 5, 6, 7:
		return oneOf(g, admin, admin, player.Actor(), world.Actor{Role: world.RoleModerator, Name: "m"}), g.accountChange(now)
	case 8, 9:
		return server, &world.Group{Atomic: g.IntN(3) == 0, Commands: g.list(world.MaxCommands, func() world.Command { return g.recordChange(g.player()) })}
	case 10:
		run := g.run("")
		run.Reads, run.Commands = g.recordReads(), g.list(30, func() world.Command {
			return oneOf(g, g.recordChange(g.player()), world.Command(&world.Schedule{ID: g.timer(), Batch: "b", NamesPlayer: true, Player: oneOf(g, "", g.player())}))
		})
		return player.Actor(), run
	case 11:
		return oneOf(g, server, player.Actor()), &world.Conditional{IfMatch: versions(), IfNoneMatch: versions(), Command: g.recordChange("")}
	case 12, 13:
		return player.Actor(), g.recordChange("")
	}
	return server, g.recordChange(g.player())
}
