package rules

import (
	"slices"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.Group]{
		decide: (*turn).group,
		holds:  func(c *world.Group) []world.Command { return c.Commands },
	})
	register(rule[*world.Refuse]{
		decide: func(_ *turn, c *world.Refuse) (world.Result, error) { return world.Result{}, &c.Rejection },
		traits: traits{cheapToRepeat: true, ignoresCostLimit: true},
	})
}

func (t *turn) group(c *world.Group) (world.Result, error) {
	if !t.trusted() {
		return world.Result{}, world.Reject(world.Forbidden, "only a server or an admin may send a list of commands")
	}
	results := make([]world.Result, 0, len(c.Commands))
	t.events = slices.Grow(t.events, len(c.Commands))
	steps := func() error {
		for i, command := range c.Commands {
			result := world.Result{Seq: t.Seq(), Rejection: world.AsRejection(t.affords(command))}
			if result.Rejection == nil {
				result = t.answer(command)
			} else if c == t.divisible {
				return nil
			}
			if c.Atomic && result.Rejection != nil {
				return world.Reject(result.Rejection.Code, "commands[%d]: %s", i, result.Rejection.Detail)
			}
			results = append(results, result)
		}
		return nil
	}
	var err error
	if c.Atomic {
		err = t.atomically(steps)
	} else {
		err = steps()
	}
	return world.Result{Results: results}, err
}
