package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	oldPhone  = `"device":"the secret of the old phone"`
	someToken = "e30.e30.e30"
)

// logIn sends an ID token, with more members of the body if there are any.
func (s *site) logIn(who, idToken string, more ...string) answer {
	s.t.Helper()
	return s.do(who, "POST /v1/logins", "{"+strings.Join(append(more, fmt.Sprintf(`"provider":"idp","id_token":%q`, idToken)), ",")+"}")
}

// keep lets the test act under a name with the token of a login, and returns its player.
func (s *site) keep(name string, login answer) string {
	s.t.Helper()
	s.tokens[name] = login.is(200).field("token")
	return login.field("player")
}

func TestAGuestLinksALoginAndMovesToANewPhone(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s := serve(t, p.settings())
	guest := s.keep("old", s.do("nobody", "POST /v1/guests", "{"+oldPhone+"}"))
	s.do("old", "POST "+oakford, `{"name":"Oakford","private":{"troops":40}}`).is(201)

	thiefs := p.signIn("thief", "phone")
	s.logIn("old", thiefs, fmt.Sprintf(`"player":%q`, guest)).is(403)
	if other := s.logIn("old", thiefs).is(200).field("player"); other == guest || !strings.HasPrefix(other, "guest:") {
		t.Fatalf("a new identity that came with the guest's token became %s", other)
	}
	s.logIn("nobody", thiefs, oldPhone).is(409, "already_linked")

	idToken := p.signIn("ada@example.com", "phone")
	s.logIn("nobody", idToken, oldPhone).is(200, guest)
	s.logIn("nobody", idToken, oldPhone).is(200, guest)
	s.keep("new", s.logIn("nobody", p.signIn("ada@example.com", "browser")).is(200, guest))
	s.do("new", "GET "+oakford, "").is(200, "troops")
	if history := s.do("auditor", "GET /v1/audit", "").is(200, "login_linked").body; strings.Contains(history, "ada@example.com") {
		t.Error("the history holds the subject")
	}

	sessions := "DELETE /v1/players/" + guest + "/sessions?device=true"
	s.do("old", sessions, "").is(403, "linked login")
	s.do("new", sessions, "").is(200)
	s.do("old", "GET "+oakford, "").is(401)
	s.do("new", "GET "+oakford, "").is(401)
	s.do("nobody", "POST /v1/guests", "{"+oldPhone+"}").is(401, "retired")
	s.logIn("nobody", p.signIn("another thief", "phone"), oldPhone).is(401, "retired")
	s.keep("new", s.logIn("nobody", idToken))
	s.do("new", "GET /v1/players/"+guest+"/logins", "").is(200, `{"providers":["idp"],"device_retired":true}`)

	s.do("admin", "DELETE /v1/players/"+guest+"/logins/idp", "").is(200)
	s.logIn("server", idToken, `"player":"ada"`).is(200, `"player":"ada"`)
	s.do("admin", "POST /v1/players/ada/erase", `{"everything":true}`).is(200)
	if again := s.logIn("nobody", idToken).is(200).field("player"); again == "ada" || again == guest {
		t.Errorf("an identity whose links are gone logs in as %s", again)
	}
}

func TestATokenOfAnUnlinkedLoginCannotLockAGuestOut(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s := serve(t, p.settings())
	guest := s.keep("unlinked", s.logIn("nobody", p.signIn("ada", "phone"), oldPhone))
	s.do("admin", "DELETE /v1/players/"+guest+"/logins/idp", "").is(200)
	s.do("unlinked", "DELETE /v1/players/"+guest+"/sessions?device=true", "").is(403, "linked login")
	s.do("nobody", "POST /v1/guests", "{"+oldPhone+"}").is(200, guest)
}

func TestFirstLoginsThatRaceGetOnePlayer(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s, idToken := serve(t, p.settings()), p.signIn("ada", "phone")
	answers := make([]answer, 16)
	var racers sync.WaitGroup
	for i := range answers {
		racers.Go(func() { answers[i] = s.logIn("nobody", idToken) })
	}
	racers.Wait()
	for _, got := range answers {
		got.is(200, answers[0].field("player"))
	}
}

func TestAWrongIDTokenIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s, now := serve(t, p.settings()), time.Now()
	forge := func(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
		claims := jwt.MapClaims{"iss": p.issuer, "aud": "phone", "sub": "ada", "iat": now.Unix(), "exp": now.Add(time.Hour).Unix()}
		maps.Copy(claims, changes)
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = p.keyID
		signed, err := token.SignedString(key)
		check(t, err)
		return signed
	}
	changed := func(name string, value any) string {
		return forge(jwt.SigningMethodRS256, p.key, jwt.MapClaims{name: value})
	}
	for cause, idToken := range map[string]string{
		"issued by a different provider": changed("iss", "https://elsewhere.invalid"),
		"its audience is":                p.signIn("ada", "another game"),
		"no key of the provider":         forge(jwt.SigningMethodRS256, newRSAKey(t), nil),
		`algorithm \"HS256\"`:            forge(jwt.SigningMethodHS256, p.key.N.Bytes(), nil),
		`algorithm \"none\"`:             forge(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
		"expired":                        changed("exp", now.Unix()-1),
		"not before":                     changed("nbf", now.Add(time.Hour).Unix()),
		"issued in the future":           changed("iat", now.Add(time.Hour).Unix()),
		"no subject":                     changed("sub", ""),
		"malformed":                      "nonsense",
	} {
		s.logIn("nobody", idToken).is(401, cause)
	}
	s.do("auditor", "GET /v1/events?type=login_linked", "").is(200, `"events":[]`)
	s.logIn("nobody", changed("aud", []string{"another game", "browser"})).is(200)
}

func TestLoginsFollowAProviderThroughAnOutageAndANewKey(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s, before := serve(t, p.settings()), p.signIn("ada", "phone")
	player := s.logIn("nobody", before).is(200).field("player")
	p.stop()
	s.logIn("nobody", before).is(200, player)
	serve(t, p.settings()).logIn("nobody", before).is(503, "login provider")

	p.startWithNewKey()
	after := p.signIn("ada", "phone")
	p.stop()
	s.logIn("nobody", after).is(503, "login provider")
	p.startWithNewKey()
	s.logIn("nobody", p.signIn("ada", "phone")).is(200, player)
	// The library drops the former keys just after it has answered with the new.
	s.until(401, "nobody", "POST /v1/logins", fmt.Sprintf(`{"provider":"idp","id_token":%q}`, before)).is(401, "no key of the provider")

	s.do("admin", "PATCH /v1/config", fmt.Sprintf(`{"logins":{"idp":{"issuer":"%s/"}}}`, p.issuer)).is(200)
	s.logIn("nobody", before).is(503, "calls itself")
}

func TestASlowProviderHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 16)
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer slow.Close()
	s := serve(t, (&provider{issuer: slow.URL}).settings())
	waiting := make(chan answer, 1)
	go func() { waiting <- s.logIn("nobody", someToken) }()
	<-asked
	s.do("nobody", "POST /v1/guests", "{"+oldPhone+"}").is(200)
	s.do("ada", "POST "+oakford, `{"name":"Oakford"}`).is(201)
	if len(waiting) > 0 {
		t.Error("the others were answered only after the login")
	}
	(<-waiting).is(503, "unavailable", slow.URL)
}

func TestOnlyAnIssuerOnLoopbackMayLackTLS(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for issuer, status := range map[string]int{
		"https://accounts.example.com": 200, "https://example.com:8443/realms/game": 200, "http://localhost:9000": 200, "http://[::1]:9000/": 200,
		"http://example.com": 422, "http://127.0.0.1.example.com": 422, "http://127.0.0.1:80@example.com": 422, "example.com": 422, "https://example.com?a": 422, "": 422,
	} {
		s.do("admin", "PATCH /v1/config", (&provider{issuer: issuer}).settings()).is(status)
	}
	s.do("admin", "PATCH /v1/config", `{"logins":{"idp":{"audiences":[]}}}`).is(422, "audiences")
	s.do("nobody", "POST /v1/logins", `{"provider":"other","id_token":"x"}`).is(422, "not among the logins")
}
