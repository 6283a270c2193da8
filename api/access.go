package api

import (
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
)

// An audience is who may use a route.
type audience struct {
	roles uint8 // a bit for each world.Role
	// reading marks what anonymous_reads closes to callers without a token.
	reading bool
	// tickets marks a stream, for which a browser cannot send a header.
	tickets bool
	// anyCondition marks what a node answers even while it serves no world.
	anyCondition bool
}

var (
	admins   = audience{}.and(world.RoleAdmin)
	auditors = admins.and(world.RoleAuditor)
	servers  = admins.and(world.RoleServer)
	staff    = servers.and(world.RoleAuditor)
	writers  = servers.and(world.RolePlayer)
	bearers  = staff.and(world.RolePlayer)
	anyone   = bearers.and(world.RoleNone)
	readers  = audience{roles: anyone.roles, reading: true}
	watchers = audience{roles: anyone.roles, reading: true, tickets: true}
	// operators see and mend a cluster, which matters most when a node is unwell.
	operators = audience{roles: admins.roles, anyCondition: true}
)

func (a audience) and(role world.Role) audience {
	a.roles |= 1 << role
	return a
}

func (a audience) has(role world.Role) bool { return a.roles&(1<<role) != 0 }

// check refuses an actor whose role is not in the audience.
func (a audience) check(actor world.Actor) error {
	if a.has(actor.Role) {
		return nil
	}
	var roles []string
	for role := world.RolePlayer; role <= world.RoleAdmin; role++ {
		if a.has(role) {
			roles = append(roles, role.String())
		}
	}
	needed := strings.Join(roles, " or ")
	if actor.Role == world.RoleNone {
		return world.Reject(world.Unauthenticated, `this needs the header "Authorization: Bearer TOKEN", with the role %s`, needed)
	}
	return world.Reject(world.Forbidden, "this needs the role %s, and the token has the role %s", needed, actor.Role)
}

// identify returns who is calling. A bad token is an error, and never passes for none.
func (s *Server) identify(c *call, who audience) (grant, error) {
	if header := c.header("Authorization"); header != "" {
		scheme, token, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return grant{}, world.Reject(world.Unauthenticated, `the header Authorization must be "Bearer" and then a token`)
		}
		return s.tokens.verify(strings.TrimSpace(token))
	}
	if who.tickets && c.query("ticket") != "" {
		return s.tickets.verify(c.query("ticket"))
	}
	return grant{}, nil
}

// admit holds a grant to the settings and the clock. An open stream asks again before each write.
func (a audience) admit(g grant, settings *world.Settings) error {
	switch since := settings.TokensNotBefore; {
	case g.actor.Role == world.RoleNone && a.reading && !settings.AnonymousReads:
		return world.Reject(world.Unauthenticated, "this world has anonymous_reads off, so reading it needs a token")
	case g.actor.Role == world.RoleNone:
	case since != nil && g.issued < world.TimeOf(since.Time):
		return world.Reject(world.Unauthenticated, "the token was revoked: it was issued before tokens_not_before")
	case g.lasts <= world.TimeOf(time.Now()):
		return errExpired
	}
	return nil
}
