package api

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	minDeviceLength = 22 // holds 128 random bits in base64
	guestIDBytes    = 16
	maxTokenSeconds = 366 * 24 * 60 * 60
)

var guestIDForm = regexp.MustCompile(`^` + world.GuestPrefix + `[0-9a-f]{32}$`)

func guestID(random []byte) world.PlayerID {
	return world.PlayerID(world.GuestPrefix + hex.EncodeToString(random[:guestIDBytes]))
}

// checkPlayerForServer refuses an id that Cadastre keeps for itself, unless it is a guest's.
func checkPlayerForServer(player world.PlayerID) error {
	if guestIDForm.MatchString(string(player)) {
		return nil
	}
	return checkMintable(player.Actor())
}

var _ = addRoute(post, "/v1/tokens", servers, refusing("ttl").advising("ttl", "put it in the body"), mintPlayerToken)

func mintPlayerToken(c *call) (answer, error) {
	var body struct {
		Player world.PlayerID `json:"player"`
		TTL    *int64         `json:"ttl"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	if err := checkPlayerForServer(body.Player); err != nil {
		return answer{}, err
	}
	ttl := tokenLifetime
	if body.TTL != nil {
		if *body.TTL < 1 || *body.TTL > maxTokenSeconds {
			return answer{}, world.Reject(world.Invalid, "ttl is %d; it must be 1 to %d seconds", *body.TTL, maxTokenSeconds)
		}
		ttl = time.Duration(*body.TTL) * time.Second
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
	return c.tokenAnswer(body.Player, "", ttl)
}

var _ = addRoute(post, "/v1/guests", anyone, timelessRead, logInGuest)

var errNoGuests = world.Reject(world.Forbidden, "this world has guests off")

func logInGuest(c *call) (answer, error) {
	if !c.store.Settings().Guests {
		return answer{}, errNoGuests
	}
	if err := c.limitLogin(); err != nil {
		return answer{}, err
	}
	var body struct {
		Device string `json:"device"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	guest, err := c.guestOf(body.Device)
	if err != nil {
		return answer{}, err
	}
	return c.tokenAnswer(guest, viaDevice, tokenLifetime)
}

func (c *call) limitLogin() error {
	perHour := c.store.Settings().GuestLoginsPerHour
	if wait := c.server.logins.take(c.address(), rate.Limit(float64(perHour)/time.Hour.Seconds()), int(perHour), 1); wait > 0 {
		return c.rateLimited(wait, "this address has used its %d guest logins an hour", perHour)
	}
	return nil
}

// guestOf returns the player for whom a device's secret stands.
func (c *call) guestOf(device string) (world.PlayerID, error) {
	if !c.store.Settings().Guests {
		return "", errNoGuests
	}
	if length := utf8.RuneCountInString(device); length < minDeviceLength {
		return "", world.Reject(world.Invalid, "device has %d characters; it is the guest's secret, and must have %d or more, at random", length, minDeviceLength)
	}
	// The hash has no key, so that a guest stays the same player under a new secret.
	hash := sha256.Sum256([]byte("cadastre guest " + device))
	return guestID(hash[:]), nil
}

func (c *call) tokenAnswer(player world.PlayerID, via string, ttl time.Duration) (answer, error) {
	g := newGrant(player.Actor(), ttl)
	revocation, err := c.server.node.Revocation(g.actor)
	if via == viaDevice && revocation.DeviceRetired {
		err = errDeviceRetired
	}
	if err != nil {
		return answer{}, err
	}
	// The leader's clock, which timed the revocation, may be ahead of this node's.
	g.via, g.follows = via, revocation.ValidFrom
	token, err := c.signToken(g)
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
	ticket, err := c.signTicket(g)
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(struct {
		Ticket    string     `json:"ticket"`
		ExpiresAt world.Time `json:"expires_at"`
	}{ticket, g.expires})
}
