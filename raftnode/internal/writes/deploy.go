package writes

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/deploys"
)

// Deploy applies a game, as raftnode.Node.Deploy describes.
func (p *Path) Deploy(ctx context.Context, by world.Actor, retry world.RetryKey, game deploys.Game) (deploys.Outcome, error) {
	if !mayStoreScripts(by) {
		return deploys.Outcome{}, world.Reject(world.Forbidden, "this needs the role %s", world.RoleAdmin)
	}
	list, err := p.Scripts.Compile(ctx, game)
	if err != nil {
		return deploys.Outcome{}, err
	}
	request := world.Request{Actor: by, Retry: retry, Command: rules.Screen(list)}
	result, err := p.submit(ctx, request)
	if err != nil {
		return deploys.Outcome{}, err
	}
	outcome, err := deploys.OutcomeOf(game, result)
	if err != nil {
		return outcome, err
	}
	result, err = p.AwaitSteps(ctx, request, result)
	outcome.Seq = result.Seq
	return outcome, err
}

func mayStoreScripts(by world.Actor) bool {
	return by.Role == world.RoleAdmin || by.Role == world.RoleSystem
}

// checkScripts compiles each script that a command would store. That runs its top
// level, so it is done for no caller whom the rules will refuse.
func (p *Path) checkScripts(ctx context.Context, by world.Actor, command world.Command) error {
	if !mayStoreScripts(by) {
		return nil
	}
	switch command := command.(type) {
	case *world.StoreBatch:
		return p.Scripts.Check(ctx, command.Script)
	case *world.Conditional:
		return p.checkScripts(ctx, by, command.Command)
	case *world.Group:
		for _, inner := range command.Commands {
			if err := p.checkScripts(ctx, by, inner); err != nil {
				return err
			}
		}
	}
	return nil
}
