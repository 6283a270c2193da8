package rules

import "example.com/cadastre/eventlog/world"

func (t *turn) conditional(c *world.Conditional) (world.Result, error) { return t.decide(c.Command) }
