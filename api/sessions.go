package api

import (
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// What a player proved to get a token. One that a server or an operator minted has neither.
const (
	viaDevice = "device"
	viaLogin  = "login"
)

var (
	errDeviceRetired = world.Reject(world.Unauthenticated, "this device secret has been retired; use a linked login")
	errNoOtherWayIn  = world.Reject(world.Forbidden, "a player retires their device secret only with a token from a linked login, which shows that they keep a way in")
)

// checkNotRevoked refuses a grant whose holder's tokens have been revoked since. An open stream asks again before each write.
func (s *Server) checkNotRevoked(g grant) error {
	if g.actor.Role == world.RoleNone {
		return nil
	}
	switch revocation, err := s.node.Revocation(g.actor); {
	case err != nil:
		return err
	case max(g.issued, g.follows) < revocation.ValidFrom:
		return world.Reject(world.Unauthenticated, "the token was revoked, with all that %s was given before %s", g.actor, revocation.ValidFrom.UTC().Format(time.RFC3339Nano))
	case g.via == viaDevice && revocation.DeviceRetired: // A node that lagged may have issued it.
		return errDeviceRetired
	}
	return nil
}

var _ = addRoute(del, "/v1/players/:id/sessions", accountManagers, keyedWrite.honouring("device"), revokePlayer)

func revokePlayer(c *call) (answer, error) {
	device := c.query("device")
	if device != "" && device != "true" && device != "false" {
		return answer{}, world.Reject(world.Invalid, "device is %.40q; it may be true or false", device)
	}
	if device == "true" && c.actor.Role == world.RolePlayer {
		if err := c.checkKeepsLogin(); err != nil {
			return answer{}, err
		}
	}
	return c.writeFromPath(&world.RevokeTokens{Holder: c.person().Player.Actor(), Device: device == "true"})
}

// checkKeepsLogin refuses a player whose token did not come from a login, or whose logins have been unlinked since.
func (c *call) checkKeepsLogin() (err error) {
	if c.via != viaLogin {
		return errNoOtherWayIn
	}
	if c.store, err = c.leadersStore(); err != nil {
		return err
	}
	return c.store.Read(func(v *projections.View) error {
		for range v.Logins(c.actor.Player()) {
			return nil
		}
		return errNoOtherWayIn
	})
}

var _ = addRoute(del, "/v1/staff/:member/sessions", admins, keyedWrite.andRefusing("device"), revokeStaff)

func revokeStaff(c *call) (answer, error) {
	roleName, name, _ := strings.Cut(c.param("member"), ":")
	role, err := world.ParseRole(roleName)
	if err != nil || !staff.has(role) {
		return answer{}, world.Reject(world.Invalid, "%.80q is not a role of staff and a name, such as server:lobby", c.param("member"))
	}
	return c.writeFromPath(&world.RevokeTokens{Holder: world.Actor{Role: role, Name: name}})
}
