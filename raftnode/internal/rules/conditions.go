package rules

import "example.com/cadastre/eventlog/world"

func (t *turn) conditional(c *world.Conditional) (world.Result, error) {
	thing, version := t.changedBy(c.Command)
	var err error
	switch {
	case thing == "":
		err = world.Reject(world.Invalid, "only a change of a city, of the settings or of a script takes a condition")
	case !c.IfMatch.Empty() && version == 0:
		err = world.Reject(world.VersionMismatch, "If-Match asks for a version of %s, which does not exist", thing)
	case !c.IfMatch.Empty() && !c.IfMatch.Has(version):
		err = world.Reject(world.VersionMismatch, "the version of %s is %d, which If-Match does not name", thing, version)
	case c.IfNoneMatch.Has(version):
		err = world.Reject(world.VersionMismatch, "the version of %s is %d, which If-None-Match rules out", thing, version)
	default:
		return t.decide(c.Command)
	}
	return world.Result{}, err
}

// changedBy names what a command changes, if that has a version, and returns the version.
func (t *turn) changedBy(command world.Command) (string, world.Seq) {
	var spot world.Spot
	switch c := command.(type) {
	case *world.Configure:
		return "the settings", t.Version(world.Read{Kind: world.ReadSettings})
	case *world.StoreBatch:
		return "the script", t.Batch(c.Name).Version
	case *world.Edit:
		spot = c.Spot
	case *world.Remove:
		spot = c.Spot
	case *world.Transfer:
		spot = c.Spot
	case *world.SetACL:
		spot = c.Spot
	default:
		return "", 0
	}
	return "the city", t.City(spot).Version
}
