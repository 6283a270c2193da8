package api

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A settingsView shows the settings that are left out of the stored form while they have their defaults.
type settingsView struct {
	world.Settings
	MaxTimersPerPlayer int64 `json:"max_timers_per_player"`
	Paused             bool  `json:"paused"`
}

func (s *Server) readSettings(c *call) error {
	return c.versionedView(func(v *projections.View) (any, world.Seq, error) {
		settings := v.Settings()
		return settingsView{*settings, settings.MaxTimersPerPlayer, settings.Paused}, v.Version(world.Read{Kind: world.ReadSettings}), nil
	})
}

func (s *Server) patchSettings(c *call) error {
	var change world.Configure
	if err := c.decode(&change.Patch); err != nil {
		return err
	}
	return s.writeOnCondition(c, &change)
}
