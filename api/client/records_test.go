package client_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
)

type object = map[string]any

func adminWithNotes(t *testing.T) *client.Client {
	admin := adminOf(startCluster(t, 1)[0].url)
	notes := client.CollectionSettings{PlayerWrites: true, MaxPerPlayer: new(1)}
	must(admin.PatchSettings(t.Context(), object{"collections": object{"notes": notes}}))
	return admin
}

func keysOf(records []client.Record) (keys []string) {
	for _, record := range records {
		keys = append(keys, record.Key)
	}
	return keys
}

func TestARecordFromPutToDeletion(t *testing.T) {
	t.Parallel()
	admin, ctx := adminWithNotes(t), t.Context()
	ada, bo, empty := login(t, admin, "ada"), login(t, admin, "bo"), client.Put{Data: object{}}
	notes := must(ada.Settings(ctx)).Collections["notes"]
	want(t, []any{notes.Read, notes.PlayerWrites, *notes.MaxPerPlayer}, "[acl true 1]")

	put := must(ada.PutRecord(ctx, "notes", "ada/plan", client.Put{Data: object{"a": 1}}, client.IfAbsent()))
	first := must(ada.Record(ctx, "notes", "ada/plan"))
	must(ada.PatchRecord(ctx, "notes", "ada/plan", object{"a": nil, "b": 2}, client.IfMatch(first.ETag)))
	want(t, string(must(ada.Record(ctx, "notes", "ada/plan")).Data), `{"b":2}`)
	for code, err := range map[client.Code]error{
		client.ErrVersionMismatch:   refusal(ada.DeleteRecord(ctx, "notes", "ada/plan", client.IfMatch(first.ETag))),
		client.ErrRecordLimit:       refusal(ada.PutRecord(ctx, "notes", "ada/more", empty)),
		client.ErrUnknownCollection: refusal(ada.PutRecord(ctx, "diary", "ada/plan", empty)),
		client.ErrNotFound:          refusal(bo.Record(ctx, "notes", "ada/plan")),
		client.ErrInvalid:           refusal(admin.PutRecord(ctx, "notes", "..", empty)),
	} {
		if !errors.Is(err, code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}

	for _, step := range []struct {
		owner *string
		then  string
	}{{nil, "ada"}, {new("bo"), "bo"}, {new(""), ""}} {
		must(admin.Atomically(ctx, []client.Command{
			client.PutRecordCommand("notes", "ada/plan", client.Put{Data: object{}, Owner: step.owner}),
			client.PatchRecordCommand("notes", "ada/plan", object{"c": 3}),
		}))
		record := must(admin.Record(ctx, "notes", "ada/plan"))
		want(t, record.Owner+string(record.Data), step.then+`{"c":3}`)
	}
	must(admin.Atomically(ctx, []client.Command{client.DeleteRecordCommand("notes", "ada/plan")}))
	want(t, string(must(admin.Record(ctx, "notes", "ada/plan", client.At(put.Seq))).Data), `{"a":1}`)
	events := all(admin.Events(ctx, client.EventFilter{Collection: "notes", Record: "ada/plan", Player: "bo", Type: "record_put"}))
	want(t, []any{len(events), events[0].Record, events[0].From, events[1].From}, "[2 ada/plan ada bo]")
}

func TestEveryKeyReachesItsOwnRecord(t *testing.T) {
	t.Parallel()
	admin, ctx := adminWithNotes(t), t.Context()
	keys := []string{"a/b", "a%2Fb", "a%252Fb", "/", "a//b/", "a/../b", "../b", "./a", "b", "50%", "a?b#c", " a+b ", "a;b&c=d", `"\`, "é", "e\u0301", "城/🏰", strings.Repeat("é", 128)}
	for _, key := range keys {
		must(admin.PutRecord(ctx, "notes", key, client.Put{Data: object{}}, client.IfAbsent()))
		want(t, must(admin.Record(ctx, "notes", key)).Key, key)
	}
	slices.Sort(keys)
	want(t, keysOf(all(admin.Records(ctx, "notes", client.RecordFilter{}))), fmt.Sprint(keys))
	for i, key := range keys {
		want(t, keysOf(all(admin.Records(ctx, "notes", client.RecordFilter{After: key}))), fmt.Sprint(keys[i+1:]))
		want(t, keysOf(all(admin.Records(ctx, "notes", client.RecordFilter{Prefix: key, Limit: 1}))), "["+key+"]")
		must(admin.DeleteRecord(ctx, "notes", key))
	}
}

func TestAListGoesOnPastAFullPage(t *testing.T) {
	t.Parallel()
	admin, ctx := adminWithNotes(t), t.Context()
	var keys []string
	for i := range 40 { // 17 of them fill a page
		keys = append(keys, fmt.Sprintf("%02d", i))
		must(admin.PutRecord(ctx, "notes", keys[i], client.Put{Data: object{"saga": strings.Repeat("a", 62<<10)}, Owner: new("ada")}))
	}
	want(t, keysOf(all(login(t, admin, "ada").Records(ctx, "notes", client.RecordFilter{}))), fmt.Sprint(keys))
	want(t, keysOf(all(admin.RecordsOf(ctx, "ada"))), fmt.Sprint(keys))
	forwards, backwards := all(admin.Events(ctx, client.EventFilter{})), all(admin.Events(ctx, client.EventFilter{Reverse: true}))
	slices.Reverse(backwards)
	want(t, slices.EqualFunc(forwards, backwards, func(a, b client.Event) bool { return a.Seq == b.Seq }), "true")
	slices.Reverse(keys)
	want(t, keysOf(all(admin.Records(ctx, "notes", client.RecordFilter{Reverse: true, Owner: "ada", Limit: 20}))), fmt.Sprint(keys[:20]))
}
