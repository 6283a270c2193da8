package cities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/cmd/internal/support/progress"
)

const (
	// maxParcelBytes keeps a request, with its one last city, well under the
	// server's limit of 4 MiB.
	maxParcelBytes = 1 << 20
	// escapeFactor is how many bytes of JSON one byte of text may take.
	escapeFactor = 6
)

// place sends the rows whose spots are free, in the order of the file. It reads
// the next parcel of them while the cluster commits the last.
func (im *importer) place(ctx context.Context) error {
	open := im.claims.open()
	if open == 0 {
		return nil
	}
	bar := progress.Count("placing", int64(open))
	defer bar.Close()

	group, ctx := errgroup.WithContext(ctx)
	parcels := make(chan []cityfile.City)
	group.Go(func() error {
		defer close(parcels)
		return im.pack(ctx, parcels, open)
	})
	group.Go(func() error {
		for parcel := range parcels {
			if err := im.send(ctx, parcel); err != nil {
				return err
			}
			bar.Add(int64(len(parcel)))
		}
		return nil
	})
	return group.Wait()
}

// pack reads the file again and hands over its open rows, each of which must be
// as it was checked.
func (im *importer) pack(ctx context.Context, parcels chan<- []cityfile.City, open int) error {
	var parcel []cityfile.City
	size := 0
	for city, err := range im.file.Cities() {
		if _, isFault := errors.AsType[*cityfile.Fault](err); err != nil && !isFault {
			return err
		}
		claim := im.claims.find(city.Spot)
		if err != nil || claim == nil || int(claim.line) != city.Line || claim.fingerprint != fingerprint(city) {
			break
		}
		if claim.settled {
			continue
		}
		parcel, size, open = append(parcel, city), size+sizeOf(city), open-1
		if len(parcel) < client.MaxCommands && size < maxParcelBytes && open > 0 {
			continue
		}
		select {
		case parcels <- parcel:
			parcel, size = nil, 0
		case <-ctx.Done():
			return ctx.Err()
		}
		if open == 0 {
			return nil
		}
	}
	return errors.New("the file has changed since it was checked")
}

func sizeOf(city cityfile.City) int {
	text := len(city.Name) + len(city.Owner)
	for principal := range city.ACL.Grants() {
		text += len(principal)
	}
	return escapeFactor*text + len(city.Data) + len(city.Private)
}

func (im *importer) send(ctx context.Context, parcel []cityfile.City) error {
	commands := make([]client.Command, len(parcel))
	for i, city := range parcel {
		commands[i] = client.PlaceCommand(city.Spot.String(), placementOf(city))
	}
	results, err := im.cluster.Commands(ctx, commands)
	if err != nil {
		return err
	}
	for i, result := range results {
		switch city := parcel[i]; {
		case result.Err == nil:
			im.Placed++
		case errors.Is(result.Err, client.ErrSpotTaken):
			// Perhaps by this very row, in a request that a killed run left on its way.
			standing, err := im.cluster.City(ctx, city.Spot.String())
			if err == nil {
				err = im.settle(standing)
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", city.Line, err)
			}
		default:
			im.faults.add(city.Line, "%v", result.Err)
		}
	}
	return nil
}

func placementOf(city cityfile.City) client.Placement {
	placement := client.Placement{Name: city.Name, Owner: string(city.Owner)}
	if city.Data != "" {
		placement.Data = json.RawMessage(city.Data)
	}
	if city.Private != "" {
		placement.Private = json.RawMessage(city.Private)
	}
	if acl := city.ACL; acl.Len() > 0 {
		placement.ACL = &client.ACL{Read: convert[string](acl.Read), Write: convert[string](acl.Write), Manage: convert[string](acl.Manage)}
	}
	return placement
}
