package writes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
)

var errListTooSlow = world.Reject(world.Unavailable, "the commands before this one took all the time that a request has; it was not applied")

// finishList sends the rest of a list that was too costly for one entry, part by
// part. Each part has a receipt of its own, which tells a repeat where the next one starts.
func (p *Path) finishList(ctx context.Context, request world.Request, list *world.Group, result world.Result) (world.Result, error) {
	for began := time.Now(); len(result.Results) < len(list.Commands); {
		done := len(result.Results)
		rest := request
		rest.Command = &world.Group{Commands: list.Commands[done:]}
		if rest.Retry.ID != "" {
			rest.Retry.ID = fmt.Sprint(request.Retry.ID, " from ", done)
		}
		part, err := world.Result{}, errListTooSlow
		if time.Since(began) < consensus.RequestTimeout {
			part, err = p.submit(ctx, rest)
		}
		if err == nil && part.Rejection != nil {
			err = part.Rejection
		}
		if err != nil && rest.Retry.ID != "" {
			return world.Result{}, consensus.OutcomeUnknown(errors.New("its first commands were applied, and the rest had to wait"))
		}
		if err != nil {
			part = world.Result{Seq: result.Seq, Results: slices.Repeat([]world.Result{{Seq: result.Seq, Rejection: consensus.AsRejection(err)}}, len(list.Commands)-done)}
		}
		result.Results = append(result.Results, part.Results...)
		result.Seq, result.Repeated = part.Seq, result.Repeated && part.Repeated
		result.Cost, result.Logged = result.Cost+part.Cost, result.Logged+part.Logged
	}
	return result, nil
}
