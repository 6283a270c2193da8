package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.CreateWorld]{
		decide: noResult((*turn).createWorld),
		needs:  func(c *world.CreateWorld, _ bool) Format { return settingsNeed(c.Settings) },
	})
	register(rule[*world.StartEpoch]{decide: noResult((*turn).startEpoch)})
	register(rule[*world.Configure]{
		decide:    noResult((*turn).configure),
		needs:     func(c *world.Configure, _ bool) Format { return settingsNeed(c.Patch) },
		worstCost: settingsCost * maxSettingsBytes,
		subject: func(t *turn, _ *world.Configure) (string, world.Seq) {
			return "the settings", t.Version(world.Read{Kind: world.ReadSettings})
		},
	})
}

func (t *turn) createWorld(c *world.CreateWorld) error {
	if err := t.require(world.RoleSystem); err != nil {
		return err
	}
	if t.Seq() > 0 {
		return world.Reject(world.Invalid, "the world exists already")
	}
	next, err := t.patchSettings(c.Settings)
	if err == nil {
		identity := world.Identity{ID: c.ID, Epoch: t.epoch(c.ID)}
		t.record(&world.WorldCreated{Identity: identity, Settings: next.stored})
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
	if err := t.require(world.RoleAdmin); err != nil {
		return err
	}
	next, err := t.patchSettings(c.Patch)
	if err == nil && next.differs {
		t.changeSettings(&world.ConfigChanged{Settings: next.stored, Patch: c.Patch}, next.parsed)
	}
	return err
}

// nextSettings are what a patch makes of the world's settings.
type nextSettings struct {
	stored  world.JSON
	parsed  *world.Settings // as the fold will read them
	differs bool            // in meaning, from those before
}

// patchSettings applies a patch by the schema of the entry's format.
func (t *turn) patchSettings(patch world.JSON) (next nextSettings, err error) {
	format, stored := t.stamp.Format, cmp.Or(t.StoredSettings(), newWorldStats)
	t.cost += settingsCost * (len(stored) + len(patch))
	if patch, err = parsePatch(patch); err != nil {
		return next, err
	}
	next.stored = patchedSettings(format, stored, patch)
	after, err := readSettings(format, next.stored)
	if err != nil {
		return next, err
	}
	before, err := readSettings(format, patchedSettings(format, stored, ""))
	if err := cmp.Or(err, after.check(), t.checkChange(before, after, len(stored), len(next.stored))); err != nil {
		return next, err
	}
	was, wasErr := before.spelling(format)
	is, err := after.spelling(format)
	if err := cmp.Or(err, wasErr); err != nil {
		return next, err
	}
	if format.RespellsSettings() {
		next.stored = is
	}
	next.differs = is != was
	next.parsed, err = world.ParseSettings(next.stored)
	return next, err
}

// parsePatch takes any spelling, as a program may well write its settings as a constant.
func parsePatch(patch world.JSON) (world.JSON, error) {
	parsed, err := world.ParseJSON([]byte(patch.OrEmpty()))
	if refusal := world.AsRejection(err); refusal != nil && refusal.Code == world.Invalid {
		// It is JSON, and too deep to be put in order. The check of its shape has the words for that.
		parsed, err = world.JSON(strings.TrimSpace(string(patch))), nil
	}
	return parsed, cmp.Or(err, parsed.CheckObject("a change of settings"))
}

// checkChange refuses settings that are valid, but not for this world at this time.
func (t *turn) checkChange(before, after *secondSettings, bytesBefore, bytesAfter int) error {
	if err := t.checkRevocation(after.TokensNotBefore); err != nil {
		return err
	}
	if after.Grid != before.Grid && t.Settled() {
		return world.Reject(world.Invalid, "the grid is fixed once a city has been placed")
	}
	if t.stamp.Format.BoundsCost() && bytesAfter > max(maxSettingsBytes, bytesBefore) {
		return world.Reject(world.TooLarge, "the settings would be %d bytes; the limit is %d", bytesAfter, maxSettingsBytes)
	}
	for _, dots := range []string{".", ".."} {
		_, had := before.Stats[dots]
		if _, has := after.Stats[dots]; has && !had && t.stamp.Format.RefusesDotNames() {
			return refuseDots("a stat's name", dots)
		}
	}
	return nil
}

// clockSkew is how far the clock of an admin may be ahead of the leader's.
const clockSkew = time.Minute

// checkRevocation refuses a time to come: until then even an admin's new token would be refused.
func (t *turn) checkRevocation(since *instant) error {
	if now := t.clock(); since != nil && since.After(now.Add(clockSkew).UTC()) {
		return world.Reject(world.Invalid, "tokens_not_before is in the future, which would lock every caller out until then; the time is now %s", now.UTC().Format(time.RFC3339))
	}
	return nil
}
