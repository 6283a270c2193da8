package client_test

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
)

const home, nextDoor = "Map_2,2_4,3_8,9", "Map_2,2_4,3_9,9"

func login(t *testing.T, admin *client.Client, player string) *client.Client {
	return admin.WithToken(must(admin.PlayerToken(t.Context(), player)).Token)
}

func all[T any](items iter.Seq2[T, error]) (list []T) {
	for item, err := range items {
		list = append(list, must(item, err))
	}
	return list
}

func want(t *testing.T, got any, text string) {
	t.Helper()
	if fmt.Sprint(got) != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

func TestRefusalsMatchTheirCodes(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	ada, bo, town := login(t, admin, "ada"), login(t, admin, "bo"), client.Placement{Name: "Oakford"}
	must(ada.Place(ctx, home, town, client.IdempotencyKey("once")))
	stale := must(ada.City(ctx, home)).ETag
	must(ada.Edit(ctx, home, client.Patch{Name: "Oakford Cross"}, client.IfMatch(stale)))

	for code, err := range map[client.Code]error{
		client.ErrMalformed:       refusal(bo.Map(ctx, "Atlas")),
		client.ErrUnauthenticated: refusal(bo.WithToken("").Place(ctx, nextDoor, town)),
		client.ErrForbidden:       refusal(bo.Remove(ctx, home)),
		client.ErrNotFound:        refusal(bo.City(ctx, nextDoor)),
		client.ErrSpotTaken:       refusal(bo.Place(ctx, home, town)),
		client.ErrCityLimit:       refusal(ada.Place(ctx, nextDoor, town)),
		client.ErrVersionMismatch: refusal(ada.Remove(ctx, home, client.IfMatch(stale))),
		client.ErrTooLarge:        refusal(admin.Edit(ctx, home, client.Patch{Data: map[string]string{"saga": strings.Repeat("a", 300<<10)}})),
		client.ErrInvalid:         refusal(bo.Place(ctx, nextDoor, client.Placement{})),
		client.ErrOutsideGrid:     refusal(bo.Place(ctx, "Map_10,0", town)),
		client.ErrUnknownStat:     refusal(bo.Report(ctx, client.Report{Deltas: map[string]int64{"luck": 1}})),
		client.ErrKeyReused:       refusal(ada.Remove(ctx, home, client.IdempotencyKey("once"))),
	} {
		if problem, _ := errors.AsType[*client.Error](err); !errors.Is(err, code) || problem.Status < 400 || problem.Detail == "" {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestAnotherKindOfServerIsNamedAsSuch(t *testing.T) {
	moved := httptest.NewServer(http.RedirectHandler("/login", http.StatusFound))
	defer moved.Close()
	if err := refusal(httpAdminOf(moved.URL).Remove(t.Context(), home)); err == nil || !strings.Contains(err.Error(), "not as a Cadastre node does") {
		t.Errorf("a redirected write gave %v", err)
	}
}

func TestACitysLife(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	ada, bo := login(t, admin, "ada"), login(t, admin, "bo")
	start := must(bo.Map(ctx, "Map_2,2_4,3")).Cursor
	key := must(bo.Settings(ctx)).Grid.Key(client.Position{X: 488, Y: 469})

	want(t, must(ada.Place(ctx, key, client.Placement{Name: "Oakford", Private: map[string]int{"troops": 40}})).Key, home)
	want(t, string(must(bo.City(ctx, home)).Private), "")
	must(ada.SetACL(ctx, home, client.ACL{Write: []string{"player:bo"}}))
	want(t, string(must(bo.City(ctx, home)).Private), `{"troops":40}`)
	must(bo.Edit(ctx, home, client.Patch{Data: map[string]int{"walls": 2}}))
	want(t, must(bo.Area(ctx, client.Position{X: 480, Y: 460}, 20, 20)), "[{"+home+" {488 469} ada Oakford}]")
	must(admin.Transfer(ctx, home, "bo"))
	if err := refusal(admin.Atomically(ctx, []client.Command{client.RemoveCommand(home), client.RemoveCommand(nextDoor)})); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("an atomic list with a bad command gave %v", err)
	}
	must(admin.Atomically(ctx, []client.Command{client.EditCommand(home, client.Patch{Name: "Ruin"}), client.TransferCommand(home, ""), client.RemoveCommand(home)}))

	var story []string
	for change, err := range bo.Changes(ctx, "Map_2,2_4,3", start) {
		if must(change, err).Type != "acl_changed" {
			story = append(story, fmt.Sprint(change.Type, " ", change.From, ">", change.Owner))
		}
		if change.Type == "city_removed" {
			break
		}
	}
	want(t, strings.Join(story, ", "), "city_placed >ada, city_edited >ada, city_transferred ada>bo, city_edited >bo, city_transferred bo>, city_removed >")
}

func TestPlayersWithAwkwardIDs(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	const clan = "owls & co"
	leader := login(t, admin, "ada")
	must(leader.FoundClan(ctx, clan))
	ids := []string{"...", "100%", "a b+c?d#e", "a%2Fb", "שלום"}
	for i, id := range ids {
		player := login(t, admin, id)
		must(leader.AddBuddy(ctx, "ada", id))
		must(leader.AddClanMember(ctx, clan, id))
		must(player.AddClanMember(ctx, clan, id))
		must(player.Report(ctx, client.Report{Values: map[string]int64{"score": int64(i + 1)}}))
		read := must(leader.Player(ctx, id))
		want(t, []any{read.ID, read.Clan, read.Banned, read.Stats}, fmt.Sprintf("[%s %s false map[score:%d]]", id, clan, i+1))
	}
	must(leader.RemoveBuddy(ctx, "ada", ids[0]))
	must(leader.RemoveClanMember(ctx, clan, ids[0]))
	want(t, all(leader.Buddies(ctx, "ada")), fmt.Sprint(ids[1:]))
	want(t, must(leader.Clan(ctx, clan)), "{owls & co ada 5}")
	want(t, slices.Sorted(slices.Values(all(leader.ClanMembers(ctx, clan)))), "[100% a b+c?d#e a%2Fb ada שלום]")

	must(admin.Ban(ctx, "שלום"))
	want(t, must(leader.Leaderboard(ctx, "score", 2)), "[{1 a%2Fb 4} {2 a b+c?d#e 3}]")
	must(admin.Unban(ctx, "שלום"))
	want(t, must(leader.Stats(ctx)).Totals["score"].Int(), "15")

	must(admin.Place(ctx, client.WorldKey, client.Placement{Name: "Oakford", Owner: "100%"}))
	want(t, len(all(leader.PlayerCities(ctx, "100%"))), "1")
	must(admin.Erase(ctx, "100%"))
	want(t, len(all(leader.PlayerCities(ctx, "100%"))), "0")
}

func TestLongListsArriveWhole(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	var keys []string
	for range 2 {
		for _, result := range must(admin.Commands(ctx, slices.Repeat([]client.Command{client.PlaceCommand(client.WorldKey, oakford)}, 600))) {
			keys = append(keys, must(result.Key, result.Err))
		}
	}
	slices.Sort(keys)
	if listed := slices.Sorted(slices.Values(all(admin.PlayerCities(ctx, "ada")))); !slices.Equal(listed, keys) {
		t.Errorf("of %d cities, %d are listed", len(keys), len(listed))
	}
	want(t, len(all(admin.Cities(ctx))), "1200")
}
