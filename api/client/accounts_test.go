package client_test

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
)

func wantCode(t *testing.T, err error, code client.Code) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

// startProvider names a new provider "test" in the settings, and returns a function that signs a person in there.
func startProvider(t *testing.T, admin *client.Client) func(subject string) string {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	must(admin.PatchSettings(t.Context(), object{"logins": object{"test": client.ProviderSettings{Issuer: server.URL, Audiences: []string{"game"}}}}))
	return func(subject string) string {
		now := time.Now().Unix()
		return oidctest.SignIDToken(key, "k", oidc.RS256, fmt.Sprintf(`{"iss":%q,"aud":"game","sub":%q,"iat":%d,"exp":%d}`, server.URL, subject, now, now+600))
	}
}

func lastEvent(t *testing.T, staff *client.Client, kind string) client.Event {
	events := all(staff.Events(t.Context(), client.EventFilter{Type: kind}))
	return events[len(events)-1]
}

func TestAGuestLinksALoginAndRetiresTheirDevice(t *testing.T) {
	t.Parallel()
	const device = "a device secret of enough characters"
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	nobody, signIn := admin.WithToken(""), startProvider(t, admin)
	guest := must(nobody.Guest(ctx, device))
	must(nobody.LogIn(ctx, client.Credentials{Provider: "test", IDToken: signIn("ada"), Device: device}))
	linked := must(nobody.LogIn(ctx, client.Credentials{Provider: "test", IDToken: signIn("ada")}))
	want(t, []any{linked.Player, lastEvent(t, admin, "login_linked").Provider}, "["+guest.Player+" test]")
	wantCode(t, refusal(admin.LogIn(ctx, client.Credentials{Provider: "test", IDToken: signIn("ada"), Player: "bo"})), client.ErrAlreadyLinked)

	must(admin.RevokePlayer(ctx, guest.Player, false))
	wantCode(t, refusal(admin.WithToken(guest.Token).Logins(ctx, guest.Player)), client.ErrUnauthenticated)
	must(nobody.Guest(ctx, device))
	must(admin.RevokePlayer(ctx, guest.Player, true))
	wantCode(t, refusal(nobody.Guest(ctx, device)), client.ErrUnauthenticated)
	revoked := lastEvent(t, admin, "tokens_revoked")
	want(t, []any{revoked.Holder, revoked.Device}, "[player:"+guest.Player+" true]")

	want(t, must(admin.Logins(ctx, guest.Player)), "{[test] true}")
	must(admin.Unlink(ctx, guest.Player, "test"))
	want(t, must(admin.Logins(ctx, guest.Player)), "{[] true}")
	brief := must(admin.PlayerTokenFor(ctx, "bo", time.Minute))
	want(t, []any{brief.Player, time.Until(brief.ExpiresAt) <= time.Minute+time.Second}, "[bo true]")
}

func TestAModeratorNamesAndBansUntilRevoked(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	moderator := admin.WithToken(must(api.MintToken(secret, world.Actor{Role: world.RoleModerator, Name: "night shift"}, time.Hour)))
	must(moderator.SetName(ctx, "ada", "Ada"))
	wantCode(t, refusal(moderator.SetName(ctx, "bo", "ADA")), client.ErrNameTaken)
	want(t, all(moderator.FindPlayers(ctx, "aD")), "[{ada Ada}]")

	end := time.Now().Add(time.Hour).Truncate(time.Second)
	must(moderator.BanWith(ctx, "ada", client.BanTerms{Reason: "Spam", Until: end}))
	ada, event := must(moderator.Player(ctx, "ada")), lastEvent(t, moderator, "player_banned")
	want(t, []any{ada.Name, ada.Banned, ada.BanReason, ada.BannedUntil.Equal(end), event.Reason, event.Until.Equal(end)}, "[Ada true Spam true Spam true]")
	must(moderator.BanWith(ctx, "ada", client.BanTerms{}))
	must(moderator.SetName(ctx, "ada", ""))
	ada = must(moderator.Player(ctx, "ada"))
	want(t, []any{ada.Name + ada.BanReason, ada.Banned, ada.BannedUntil.IsZero()}, "[ true true]")

	must(admin.RevokeStaff(ctx, "moderator", "night shift"))
	wantCode(t, refusal(moderator.Unban(ctx, "ada")), client.ErrUnauthenticated)
}

func TestFindingPlayersGoesOnPastAFullPage(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	const players = 1001
	for i := range players {
		must(admin.SetName(ctx, fmt.Sprint("p", i), fmt.Sprintf("Ada %04d", i)))
	}
	found := all(admin.FindPlayers(ctx, "ada"))
	want(t, []any{len(found), found[len(found)-1]}, "[1001 {p1000 Ada 1000}]")
}

func TestAPlayerHandsOverTheirClanAndIsExportedAndErased(t *testing.T) {
	t.Parallel()
	admin, ctx := adminOf(startCluster(t, 1)[0].url), t.Context()
	ada, bo := login(t, admin, "ada"), login(t, admin, "bo")
	must(ada.Place(ctx, home, client.Placement{Name: "Oakford"}))
	must(ada.FoundClan(ctx, "oaks"))
	must(ada.AddClanMember(ctx, "oaks", "bo"))
	must(bo.AddClanMember(ctx, "oaks", "bo"))
	must(ada.NameLeader(ctx, "oaks", "bo"))
	want(t, must(ada.Clan(ctx, "oaks")), "{oaks bo 2}")

	export := must(ada.ExportPlayer(ctx, "ada"))
	defer export.Close()
	want(t, strings.Contains(string(must(io.ReadAll(export))), "Oakford"), "true")
	wantCode(t, refusal(bo.ExportPlayer(ctx, "ada")), client.ErrForbidden)

	want(t, must(admin.ErasePlayer(ctx, "ada", false)).OnErase, "<nil>")
	want(t, must(admin.Player(ctx, "ada")).Clan, "oaks")
	must(admin.PutBatch(ctx, "farewell", "def run(ctx, args):\n    ctx.reject('in_debt', 'They owe.')\n", "server"))
	must(admin.PatchSettings(ctx, object{"on_erase": "farewell"}))
	want(t, *must(admin.ErasePlayer(ctx, "ada", true)).OnErase, "{farewell false in_debt They owe.}")
	want(t, []any{must(admin.Player(ctx, "ada")).Clan, lastEvent(t, admin, "player_erased").Everything}, "[ true]")
}
