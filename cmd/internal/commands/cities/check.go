package cities

import (
	"context"
	"errors"
	"fmt"
	"iter"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/cmd/internal/support/progress"
	"example.com/cadastre/eventlog/world"
)

const (
	rememberedClans = 100_000
	// lookupCost is about how many cities of the whole list arrive in the time
	// that it takes to ask for one.
	lookupCost = 100
)

// An importer brings one file into one world.
type importer struct {
	cluster   *client.Client
	grid      world.Grid
	file      *cityfile.File
	skipTaken bool

	claims claims
	faults faults
	outcome
}

// checkFile finds the faults of each row, and rows that claim one spot.
func (im *importer) checkFile(ctx context.Context) error {
	clans, err := lru.New[world.ClanID, bool](rememberedClans)
	if err != nil {
		return err
	}
	for city, err := range im.file.Cities() {
		if fault, isFault := errors.AsType[*cityfile.Fault](err); isFault {
			im.faults.add(fault.Line, "%s", fault.Cause)
			continue
		} else if err != nil {
			return err
		}
		if err := im.checkClans(ctx, city, clans); err != nil {
			return err
		}
		im.claims = append(im.claims, claim{spot: city.Spot, line: uint32(city.Line), fingerprint: fingerprint(city)})
	}
	im.claims.sort()
	first := 0
	for i, c := range im.claims {
		if c.spot != im.claims[first].spot {
			first = i
		} else if i != first {
			im.faults.add(int(c.line), "duplicate: line %d already puts a city on %s", im.claims[first].line, im.describe(c.spot))
		}
	}
	return nil
}

// checkClans holds a row's ACL to clans that exist, as the server will.
func (im *importer) checkClans(ctx context.Context, city cityfile.City, known *lru.Cache[world.ClanID, bool]) error {
	for principal := range city.ACL.Grants() {
		clan, namesClan := principal.Clan()
		if !namesClan {
			continue
		}
		exists, isKnown := known.Get(clan)
		if !isKnown {
			_, err := im.cluster.Clan(ctx, string(clan))
			if exists = err == nil; !exists && !errors.Is(err, client.ErrNotFound) {
				return err
			}
			known.Add(clan, exists)
		}
		if !exists {
			im.faults.add(city.Line, "the ACL names the clan %q, which this world lacks; found it first, or use --ignore acl", clan)
			break
		}
	}
	return nil
}

// checkWorld settles the claims whose spots already hold a city. It goes by the
// cities themselves, so it works however long ago an earlier run placed them.
func (im *importer) checkWorld(ctx context.Context) error {
	overview, err := im.cluster.Map(ctx, client.WorldKey, client.Linearizable())
	if err != nil {
		return err
	}
	standing, total := im.cluster.Cities(ctx), overview.Cities
	if len(im.claims)*lookupCost < total {
		standing, total = im.lookUpClaims(ctx), len(im.claims)
	}
	bar := progress.Count("comparing", int64(total))
	defer bar.Close()
	for city, err := range standing {
		if err == nil {
			err = im.settle(city)
		}
		if err != nil {
			return err
		}
		bar.Add(1)
	}
	return nil
}

// lookUpClaims yields the cities on the claimed spots, asking for each.
func (im *importer) lookUpClaims(ctx context.Context) iter.Seq2[client.City, error] {
	return func(yield func(client.City, error) bool) {
		for _, c := range im.claims {
			city, err := im.cluster.City(ctx, c.spot.String())
			if !errors.Is(err, client.ErrNotFound) && !yield(city, err) {
				return
			}
		}
	}
}

// settle compares a city of the world with the row that claims its spot, if one does.
func (im *importer) settle(city client.City) error {
	view, err := viewOf(city)
	if err != nil {
		return err
	}
	claim := im.claims.find(view.Spot)
	if claim == nil || claim.settled {
		return nil
	}
	claim.settled = true
	switch {
	case claim.fingerprint == fingerprint(view.City):
		im.AlreadyThere++
	case im.skipTaken:
		im.Taken++
	default:
		im.faults.add(int(claim.line), "%s is taken by %q, whose owner, name or data differ from this row's; --skip-taken passes over such rows", im.describe(view.Spot), view.Name)
	}
	return nil
}

func (im *importer) describe(spot world.Spot) string {
	at := im.grid.Position(spot)
	return fmt.Sprintf("%s (position %d,%d)", spot, at.X, at.Y)
}
