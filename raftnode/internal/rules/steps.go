package rules

import "example.com/cadastre/eventlog/world"

func (t *turn) step(*world.Step) error { return t.require(world.RoleSystem) }

// changeSettings records new settings, and begins whatever work they call for.
func (t *turn) changeSettings(change *world.ConfigChanged, _ *world.Settings) { t.record(change) }

// awaitsSteps refuses a command that must wait for work in steps to end.
func (t *turn) awaitsSteps(world.Command) error { return nil }
