package api

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (s *Server) readSettings(c *call) error {
	return c.versionedView(func(v *projections.View) (any, world.Seq, error) {
		return v.Settings(), v.Version(world.Read{Kind: world.ReadSettings}), nil
	})
}

func (s *Server) patchSettings(c *call) error {
	var change world.Configure
	if err := c.decode(&change.Patch); err != nil {
		return err
	}
	return s.writeOnCondition(c, &change)
}
