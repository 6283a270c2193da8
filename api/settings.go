package api

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var _ = addRoute(get, "/v1/config", readers, singleRead.honouring(preconditions), readSettings)

func readSettings(c *call) (answer, error) {
	return c.versionedView(func(v *projections.View) (any, world.Seq, error) {
		return v.Settings(), v.Version(world.Read{Kind: world.ReadSettings}), nil
	})
}

var _ = addRoute(patch, "/v1/config", admins, keyedWrite.honouring(preconditions), patchSettings).inSteps()

func patchSettings(c *call) (answer, error) {
	var change world.Configure
	if err := c.decode(&change.Patch); err != nil {
		return answer{}, err
	}
	return c.writeOnCondition(&change)
}
