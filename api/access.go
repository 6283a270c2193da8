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
	// streams marks a stream. It takes a ticket in the query, because a browser cannot send it a header.
	streams bool
	// anyCondition marks what a node answers even while it serves no world.
	anyCondition bool
}

var (
	admins          = audience{}.and(world.RoleAdmin)
	moderators      = admins.and(world.RoleModerator)
	auditors        = moderators.and(world.RoleAuditor)
	servers         = admins.and(world.RoleServer)
	staff           = auditors.and(world.RoleServer)
	writers         = servers.and(world.RolePlayer)
	accountManagers = writers.and(world.RoleModerator)
	tokenHolders    = staff.and(world.RolePlayer)
	anyone          = tokenHolders.and(world.RoleNone)
	readers         = audience{roles: anyone.roles, reading: true}
	watchers        = audience{roles: anyone.roles, reading: true, streams: true}
	// operators inspect and repair a cluster, so their routes work on a node that is not healthy.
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
	for role := world.RolePlayer; role <= world.RoleModerator; role++ {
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

// identify returns who is calling. A bad token is an error, and does not count as an anonymous caller.
func (c *call) identify() (grant, error) {
	if header := c.header("Authorization"); header != "" {
		scheme, token, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return grant{}, world.Reject(world.Unauthenticated, `the header Authorization must be "Bearer" and then a token`)
		}
		return c.server.tokens.verify(strings.TrimSpace(token))
	}
	if c.route.audience.streams && c.query("ticket") != "" {
		return c.server.tickets.verify(c.query("ticket"))
	}
	return grant{}, nil
}

// admit refuses a grant that has expired, or that the settings exclude. An open stream asks again before each write.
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
