package api_test

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"example.com/cadastre/api"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

func signed(t *testing.T, method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestOnlyThisClustersOwnTokensPass(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	key, later := secret.Derive("tokens"), time.Now().Add(time.Hour).Unix()
	admin := jwt.MapClaims{"role": "admin", "sub": "x", "exp": later}
	s.tokens["holder"] = signed(t, jwt.SigningMethodHS256, key, admin)
	s.do("holder", "GET /v1/cluster", "").is(200)

	elsewhere, _ := raftnode.ParseSecret("the secret of some other cluster's nodes")
	foreign, _ := api.MintToken(elsewhere, world.Actor{Role: world.RoleAdmin, Name: "x"}, time.Hour)
	promoted := strings.Split(s.token("ada"), ".")
	promoted[1] = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"role":"admin","sub":"ada","exp":%d}`, later))
	for _, bad := range []struct{ token, detail string }{
		{foreign, "not signed with this cluster's secret"},
		{strings.Join(promoted, "."), "has been changed"},
		{signed(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, admin), "not signed"},
		{signed(t, jwt.SigningMethodHS512, key, admin), "not signed"},
		{signed(t, jwt.SigningMethodHS256, key, jwt.MapClaims{"role": "admin", "sub": "x", "exp": 1}), "expired"},
		{signed(t, jwt.SigningMethodHS256, key, jwt.MapClaims{"role": "admin", "sub": "x"}), "expired"},
		{signed(t, jwt.SigningMethodHS256, key, jwt.MapClaims{"role": "system", "sub": "x", "exp": later}), "is not a role"},
		{s.do("admin", "POST /v1/tickets", "").is(200).field("ticket"), "not signed"},
		{"password", "not a token"},
	} {
		s.tokens["holder"] = bad.token
		// Not even where no token is needed.
		s.do("holder", "GET /v1/maps/Map", "").is(401, bad.detail)
	}
	s.do("nobody", "GET /v1/maps/Map", "", "Authorization: Basic YTpi").is(401, "Bearer")
}

func TestARememberedTokenStillExpires(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for ttl := 20 * time.Millisecond; ; ttl *= 2 {
		s.tokens["ada"], _ = api.MintToken(secret, world.PlayerID("ada").Actor(), ttl)
		expired := time.After(ttl + time.Millisecond)
		if s.do("ada", "GET /v1/stats", "").StatusCode == 200 {
			<-expired
			s.do("ada", "GET /v1/stats", "").is(401, "expired")
			return
		}
	}
}

// revoke revokes every token so far.
func (s *site) revoke() {
	admin := s.token("admin")
	since := time.Now().Add(time.Millisecond).Truncate(time.Millisecond)
	s.do("nobody", "PATCH /v1/config", fmt.Sprintf(`{"tokens_not_before":%q}`, since.Format(time.RFC3339Nano)), "Authorization: Bearer "+admin).is(200)
	<-time.After(time.Until(since))
}

func TestRevocationReachesTokensAndTickets(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.tokens["early"] = s.token("ada")
	ticket := s.do("early", "POST /v1/tickets", "").is(200).field("ticket")
	s.revoke()
	s.do("early", "GET /v1/stats", "").is(401, "revoked")
	s.do("nobody", "GET /v1/stats/stream?ticket="+ticket, "").is(401, "revoked")
	s.do("ada", "GET /v1/stats", "").is(200)
}

func TestAServerMintsPlayersTokensButNoGuests(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.tokens["minted"] = s.do("server", "POST /v1/tokens", `{"player":"Åsa"}`).is(200, "expires_at").field("token")
	s.do("minted", "POST "+oakford, `{"name":"Oakford"}`).is(201, `"seq":2`)
	s.do("nobody", "GET "+oakford, "").is(200, `"owner":"Åsa"`)
	for _, id := range []string{"guest:1", "candybox:1", "", "a/b", ".", ".."} {
		s.do("server", "POST /v1/tokens", `{"player":"`+id+`"}`).is(422)
	}
}

func TestADeviceIsOneGuest(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	logIn := func(device string) answer { return s.do("nobody", "POST /v1/guests", `{"device":"`+device+`"}`) }
	device := strings.Repeat("a", 22)
	first, again, other := logIn(device).is(200), logIn(device).is(200), logIn(device+"b").is(200)
	if player := first.field("player"); !strings.HasPrefix(player, "guest:") || player != again.field("player") || player == other.field("player") {
		t.Errorf("the logins are %s, %s and %s", first.body, again.body, other.body)
	}
	s.tokens["guest"] = again.field("token")
	s.do("guest", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	s.do("nobody", "GET "+oakford, "").is(200, first.field("player"))
	logIn(device[1:]).is(422, "22 or more")
}

func TestAPlayersWritesAreLimitedByTheirSize(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"writes_per_second":0.001}`)
	const report = `{"deltas":{}}`
	s.do("ada", "POST /v1/stats", report+strings.Repeat(" ", 254<<10)).is(200)
	s.do("ada", "POST /v1/stats", report).is(200)
	if wait := s.do("ada", "POST /v1/stats", report).is(429, "rate_limited").Header.Get("Retry-After"); len(wait) < 3 {
		t.Errorf("Retry-After is %q, for a write each 1,000 s", wait)
	}
	s.do("ada", "GET /v1/stats", "").is(200)
	s.do("bo", "POST /v1/stats", report).is(200)
	s.do("server", "POST /v1/stats", `{"player":"ada","deltas":{}}`).is(200)
	s.do("admin", "PATCH /v1/config", `{"writes_per_second":0}`).is(200)
	s.do("ada", "POST /v1/stats", report).is(200)
}

func TestCallersWithNoTokenAreLimitedByAddress(t *testing.T) {
	t.Parallel()
	const settings, login = `{"guest_logins_per_hour":1,"writes_per_second":0.001,"candybox":true}`, `{"device":"0123456789012345678901"}`
	direct := serve(t, settings)
	direct.do("nobody", "POST /v1/guests", login, "X-Forwarded-For: 192.0.2.1").is(200)
	direct.do("nobody", "POST /v1/guests", login, "X-Forwarded-For: 192.0.2.2").is(429)
	direct.do("nobody", "POST /update", "code=one&padding="+strings.Repeat("x", 255<<10)).is(200)
	direct.do("nobody", "POST /update", "code=two").is(429)

	proxied := serve(t, settings, func(o *api.Options) { o.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	for _, step := range []struct {
		from   string
		status int
	}{{"192.0.2.1", 200}, {"192.0.2.2", 200}, {"192.0.2.3, 192.0.2.1", 429}, {"2001:db8::1", 200}, {"2001:db8::2", 429},
		{"198.51.100.7:50001", 200}, {"198.51.100.8:50001", 200}, {"198.51.100.7:50002, 127.0.0.9:80", 429}, {"::ffff:198.51.100.8", 429},
		{"[2001:db8:1::1]:443", 200}, {"[2001:db8:1::2]", 429}, {"junk, 198.51.100.9", 200},
		// What is no address leaves the proxy as the caller, and nothing before it is believed.
		{"unknown", 200}, {"198.51.100.10, unknown", 429}} {
		proxied.do("nobody", "POST /v1/guests", login, "X-Forwarded-For: "+step.from).is(step.status)
	}
}

func TestACandyBoxCodeIsNeverStored(t *testing.T) {
	t.Parallel()
	s := serve(t, `{"candybox":true}`)
	s.do("nobody", "POST /update", "code=opensesame&score=1").is(200)
	s.do("auditor", "GET /v1/events", "").is(200, `"player:candybox:`)
	if strings.Contains(s.do("admin", "GET /v1/audit", "").is(200).body, "opensesame") {
		t.Error("the history holds the code")
	}
}
