package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"example.com/cadastre/eventlog/world"
)

func (t *turn) createWorld(c *world.CreateWorld) error {
	settings, err := world.DefaultSettings().Patch(c.Settings)
	if err == nil {
		err = t.checkRevocation(settings)
	}
	if t.Seq() > 0 {
		err = world.Reject(world.Invalid, "the world exists already")
	}
	if err = cmp.Or(t.require(world.RoleSystem), err); err == nil {
		identity := world.Identity{ID: c.ID, Epoch: t.epoch(c.ID)}
		t.record(&world.WorldCreated{Identity: identity, Settings: settings.JSON()})
	}
	return err
}

func (t *turn) startEpoch(c *world.StartEpoch) error {
	err := t.require(world.RoleSystem)
	if err == nil {
		t.record(&world.EpochStarted{Identity: world.Identity{ID: t.World().ID, Epoch: t.epoch(c.Nonce)}})
	}
	return err
}

// epoch returns a name that is short, and safe in a header and a stream's id.
func (t *turn) epoch(nonce string) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", t.Seq(), t.now, nonce))
	return fmt.Sprintf("%x", hash[:6])
}

func (t *turn) configure(c *world.Configure) error {
	settings, err := t.Settings().Patch(c.Patch)
	if err := cmp.Or(t.require(world.RoleAdmin), err); err != nil {
		return err
	}
	if err := t.checkRevocation(settings); err != nil {
		return err
	}
	if settings.Grid != t.Settings().Grid && t.Settled() {
		return world.Reject(world.Invalid, "the grid is fixed once a city has been placed")
	}
	if stored := settings.JSON(); stored != t.Settings().JSON() {
		t.changeSettings(&world.ConfigChanged{Settings: stored, Patch: c.Patch}, settings)
	}
	return nil
}

// clockSkew is how far the clock of an admin may be ahead of the leader's.
const clockSkew = time.Minute

// checkRevocation refuses a time to come: until then even an admin's new token would be refused.
func (t *turn) checkRevocation(settings *world.Settings) error {
	if since := settings.TokensNotBefore; since != nil && since.After(t.now.Add(clockSkew).UTC()) {
		return world.Reject(world.Invalid, "tokens_not_before is in the future, which would lock every caller out until then; the time is now %s", t.now.UTC().Format(time.RFC3339))
	}
	return nil
}
