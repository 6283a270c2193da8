package client_test

import (
	"errors"
	"iter"
	"testing"

	"example.com/cadastre/api/client"
)

// take returns the first values of a stream, and ends it.
func take[T any](count int, stream iter.Seq2[T, error]) (values []T, err error) {
	for value, err := range stream {
		if values = append(values, value); err != nil || len(values) == count {
			return values, err
		}
	}
	return values, nil
}

func TestAPlayerFollowsTheirCitiesRecordsAndClan(t *testing.T) {
	t.Parallel()
	admin, ctx := adminWithNotes(t), t.Context()
	ada := login(t, admin, "ada")
	start := must(ada.Player(ctx, "ada")).Cursor
	must(ada.Place(ctx, "Map_0,0_1,0_2,3", client.Placement{Name: "Oakford", Private: object{"troops": 4}}))
	must(admin.PutRecord(ctx, "notes", "alert", client.Put{Data: object{"by": "bo"}, Owner: new("ada")}))
	must(ada.FoundClan(ctx, "oaks"))

	got := must(take(3, ada.PlayerChanges(ctx, "ada", start)))
	want(t, []any{got[0].Name, got[0].Position, string(got[0].Private)}, `[Oakford {22 3} {"troops":4}]`)
	want(t, []any{got[1].Collection, got[1].Key, string(got[1].Data)}, `[notes alert {"by":"bo"}]`)
	want(t, []any{got[2].Type, got[2].Clan, got[2].Player}, "[clan_founded oaks ada]")
	want(t, must(take(1, ada.PlayerChanges(ctx, "ada", got[0].Cursor)))[0].Key, "alert")
	if _, err := take(1, ada.PlayerChanges(ctx, "bo", "")); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("another's stream gave %v", err)
	}
	if _, err := take(1, ada.PlayerChanges(ctx, "ada", "000000000000-1")); !errors.Is(err, client.ErrReset) {
		t.Errorf("a cursor of another epoch gave %v", err)
	}

	must(admin.PatchSettings(ctx, object{"map_reads": "owners"}))
	want(t, all(ada.PlayerCities(ctx, "ada")), "[Map_0,0_1,0_2,3]")
	if _, err := take(1, ada.PlayerCities(ctx, "bo")); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("a hidden list of cities gave %v", err)
	}
}

func TestAnAreaIsReadWithFieldsAndFollowed(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	corner := client.Position{X: 19}
	must(admin.Place(ctx, "Map_0,0_0,0_19,0", client.Placement{Name: "Oakford", Data: object{"gold": 1, "walls": 2}}))
	view := must(admin.AreaWithFields(ctx, corner, 2, 1, []string{"walls", "moat"}))
	want(t, []any{len(view.Cities), view.Cities[0].Name, string(view.Cities[0].Data)}, `[1 Oakford {"walls":2}]`)

	must(admin.Place(ctx, "Map_0,0_1,0_1,0", client.Placement{Name: "Outside"}))
	must(admin.Place(ctx, "Map_0,0_1,0_0,0", client.Placement{Name: "Inside"}))
	got := must(take(1, admin.AreaChanges(ctx, corner, 2, 1, view.Cursor)))[0]
	want(t, []any{got.Name, got.Position, got.Cursor != ""}, "[Inside {20 0} true]")
}

func TestAnAuditorFollowsEventsOverHTTPAndASocket(t *testing.T) {
	t.Parallel()
	url, ctx := startCluster(t, 1)[0].url, t.Context()
	admin := httpAdminOf(url)
	must(admin.Place(ctx, "Map", client.Placement{Name: "Oakford"}))
	must(admin.Place(ctx, "Map", client.Placement{Name: "Elm"}))
	filter := client.EventFilter{Type: "city_placed"}
	paged := must(take(2, admin.Events(ctx, filter)))
	socket := must(client.New(client.Options{URLs: []string{url}, Token: adminToken, RetryFor: patience, Socket: true}))
	defer socket.Close()
	for _, auditor := range []*client.Client{admin, socket} {
		got := must(take(2, auditor.FollowEvents(ctx, filter, "")))
		want(t, string(got[1].JSON), string(paged[1].JSON))
		want(t, must(take(1, auditor.FollowEvents(ctx, filter, got[0].Cursor)))[0].Seq, "3")
		want(t, must(take(1, auditor.FollowEvents(ctx, client.EventFilter{After: 1}, "")))[0].Seq, "2")
		if _, err := take(1, auditor.FollowEvents(ctx, filter, "000000000000-1")); !errors.Is(err, client.ErrReset) {
			t.Errorf("a cursor of another epoch gave %v", err)
		}
	}
}
