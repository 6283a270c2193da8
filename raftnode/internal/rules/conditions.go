package rules

import "example.com/cadastre/eventlog/world"

func init() {
	register(rule[*world.Conditional]{
		decide: (*turn).conditional,
		needs:  since[*world.Conditional](second),
		holds:  func(c *world.Conditional) []world.Command { return []world.Command{c.Command} },
	})
}

func (t *turn) conditional(c *world.Conditional) (world.Result, error) {
	thing, version := ruleFor(c.Command).subjectOf(t, c.Command)
	var err error
	switch {
	case thing == "":
		err = world.Reject(world.Invalid, "only a change of a city, of a record, of the settings or of a script takes a condition")
	case !c.IfMatch.Empty() && version == 0:
		err = world.Reject(world.VersionMismatch, "If-Match asks for a version of %s, which does not exist", thing)
	case !c.IfMatch.Empty() && !c.IfMatch.Has(version):
		err = world.Reject(world.VersionMismatch, "the version of %s is %d, which If-Match does not name", thing, version)
	case c.IfNoneMatch.Has(version):
		err = world.Reject(world.VersionMismatch, "the version of %s is %d, which If-None-Match rules out", thing, version)
	default:
		return t.decide(c.Command)
	}
	// A player who may not make the change must not learn the version, or whether there is one.
	if !t.trusted() && thing != "" {
		if refusal := t.try(c.Command); refusal != nil {
			err = refusal
		}
	}
	return world.Result{}, err
}
