package api

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// minDeviceLength holds 128 random bits in base64.
const minDeviceLength = 22

func (s *Server) mintPlayerToken(c *call) error {
	var body struct {
		Player world.PlayerID `json:"player"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if err := checkMintable(body.Player.Actor()); err != nil {
		return err
	}
	if unreachable := checkReachable(body.Player); unreachable != nil {
		// One who has played under such an id may go on.
		err := c.store.Read(func(v *projections.View) error {
			if v.Player(body.Player).Version == 0 && v.Share(body.Player).Version == 0 {
				return unreachable
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.sendToken(c, body.Player)
}

func (s *Server) logInGuest(c *call) error {
	settings := c.store.Settings()
	if !settings.Guests {
		return world.Reject(world.Forbidden, "this world has guests off")
	}
	perHour := settings.GuestLoginsPerHour
	if wait := s.logins.take(c.address(), rate.Limit(float64(perHour)/time.Hour.Seconds()), int(perHour), 1); wait > 0 {
		return c.slowDown(wait, "this address has used its %d guest logins an hour", perHour)
	}
	var body struct {
		Device string `json:"device"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if length := utf8.RuneCountInString(body.Device); length < minDeviceLength {
		return world.Reject(world.Invalid, "device has %d characters; it is the guest's secret, and must have %d or more, at random", length, minDeviceLength)
	}
	// The hash has no key, so that a guest stays the same player under a new secret.
	hash := sha256.Sum256([]byte("cadastre guest " + body.Device))
	return s.sendToken(c, world.PlayerID(world.GuestPrefix+hex.EncodeToString(hash[:16])))
}

func (s *Server) sendToken(c *call, player world.PlayerID) error {
	g := newGrant(player.Actor(), tokenLifetime)
	token, err := sign(s.tokens.key, g)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, struct {
		Player    world.PlayerID `json:"player"`
		Token     string         `json:"token"`
		ExpiresAt world.Time     `json:"expires_at"`
	}{player, token, g.expires})
}

// mintTicket keeps the token's time of issue, so that revoking the token revokes the ticket.
func (s *Server) mintTicket(c *call) error {
	if err := c.decodeNothing(); err != nil {
		return err
	}
	g := c.grant
	g.expires = min(g.expires, world.TimeOf(time.Now()).Add(ticketLifetime))
	ticket, err := sign(s.tickets.key, g)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, struct {
		Ticket    string     `json:"ticket"`
		ExpiresAt world.Time `json:"expires_at"`
	}{ticket, g.expires})
}
