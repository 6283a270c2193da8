package api

import (
	"net/http"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (s *Server) readSettings(c *call) error {
	return c.view(func(v *projections.View) (any, error) { return v.Settings(), nil })
}

func (s *Server) patchSettings(c *call) error {
	var change world.Configure
	if err := c.decode(&change.Patch); err != nil {
		return err
	}
	return s.write(c, http.StatusOK, &change)
}
