package api

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// minDeviceLength holds 128 random bits in base64.
const minDeviceLength = 22

var _ = addRoute(post, "/v1/tokens", servers, timelessRead, mintPlayerToken)

func mintPlayerToken(c *call) (answer, error) {
	var body struct {
		Player world.PlayerID `json:"player"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	if err := checkMintable(body.Player.Actor()); err != nil {
		return answer{}, err
	}
	if unreachable := checkReachable(body.Player); unreachable != nil {
		// A player who already has such an id still gets tokens.
		err := c.store.Read(func(v *projections.View) error {
			if v.Player(body.Player).Version == 0 && v.Share(body.Player).Version == 0 {
				return unreachable
			}
			return nil
		})
		if err != nil {
			return answer{}, err
		}
	}
	return c.tokenAnswer(body.Player)
}

var _ = addRoute(post, "/v1/guests", anyone, timelessRead, logInGuest)

func logInGuest(c *call) (answer, error) {
	settings := c.store.Settings()
	if !settings.Guests {
		return answer{}, world.Reject(world.Forbidden, "this world has guests off")
	}
	perHour := settings.GuestLoginsPerHour
	if wait := c.server.logins.take(c.address(), rate.Limit(float64(perHour)/time.Hour.Seconds()), int(perHour), 1); wait > 0 {
		return answer{}, c.rateLimited(wait, "this address has used its %d guest logins an hour", perHour)
	}
	var body struct {
		Device string `json:"device"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	if length := utf8.RuneCountInString(body.Device); length < minDeviceLength {
		return answer{}, world.Reject(world.Invalid, "device has %d characters; it is the guest's secret, and must have %d or more, at random", length, minDeviceLength)
	}
	// The hash has no key, so that a guest stays the same player under a new secret.
	hash := sha256.Sum256([]byte("cadastre guest " + body.Device))
	return c.tokenAnswer(world.PlayerID(world.GuestPrefix + hex.EncodeToString(hash[:16])))
}

func (c *call) tokenAnswer(player world.PlayerID) (answer, error) {
	g := newGrant(player.Actor(), tokenLifetime)
	token, err := sign(c.server.tokens.key, g)
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(struct {
		Player    world.PlayerID `json:"player"`
		Token     string         `json:"token"`
		ExpiresAt world.Time     `json:"expires_at"`
	}{player, token, g.expires})
}

var _ = addRoute(post, "/v1/tickets", tokenHolders, refusing("player"), mintTicket)

// mintTicket keeps the token's time of issue, so that revoking the token revokes the ticket.
func mintTicket(c *call) (answer, error) {
	if err := c.decodeNothing(); err != nil {
		return answer{}, err
	}
	g := c.grant
	g.expires = min(g.expires, world.TimeOf(time.Now()).Add(ticketLifetime))
	ticket, err := sign(c.server.tickets.key, g)
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(struct {
		Ticket    string     `json:"ticket"`
		ExpiresAt world.Time `json:"expires_at"`
	}{ticket, g.expires})
}
