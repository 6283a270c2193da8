package archive

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// The folders of the archive. Those but the first lie under the name of an epoch.
const (
	epochsFolder   = "epochs/"
	erasuresFolder = "/erasures/"
	segmentsFolder = "/segments/"
	tailFolder     = "/tail/"
	tipsFolder     = "/tips/"
	viewsFolder    = "/views/"
)

// A tip says how far the archive holds an epoch's history, and vouches for all of it.
type tip struct {
	Version int `json:"version"`
	world.Identity
	Seq           world.Seq    `json:"seq"`
	ErasedThrough world.Seq    `json:"erased_through"`   // the erasures up to this event have reached every object
	Segment       *piece       `json:"segment,omitzero"` // the last
	Tail          []piece      `json:"tail,omitzero"`
	Views         []savedViews `json:"views,omitzero"`
}

type signedTip struct {
	Tip       json.RawMessage `json:"tip"`
	Signature []byte          `json:"signature"`
}

func signature(key, content []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	return mac.Sum(nil)
}

// tipName sorts by Raft's term first, so that no late write of a former leader passes for the newest.
func tipName(epoch string, term, count uint64) string {
	return epoch + tipsFolder + inName(term) + "-" + inName(count)
}

func (o objects) putTip(ctx context.Context, name string, t *tip, key []byte) error {
	content, err := json.Marshal(t)
	if err != nil {
		return err
	}
	signed, err := json.Marshal(signedTip{content, signature(key, content)})
	if err != nil {
		return err
	}
	return o.put(ctx, name, signed)
}

var errUnsigned = errors.New("it was not signed with this secret, or has been altered")

// newestTip returns nil if the epoch has none.
func (o objects) newestTip(ctx context.Context, epoch string, key []byte) (*tip, error) {
	names, err := o.list(ctx, bulkTimeout, epoch+tipsFolder)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	name := names[len(names)-1]
	content, err := o.get(ctx, name, 0, toTheEnd)
	if err != nil {
		return nil, err
	}
	var signed signedTip
	t := new(tip)
	if json.Unmarshal(content, &signed) != nil || !hmac.Equal(signed.Signature, signature(key, signed.Tip)) {
		return nil, fmt.Errorf("the object %s in the archive: %w", name, errUnsigned)
	}
	switch err := json.Unmarshal(signed.Tip, t); {
	case t.Version > version:
		return nil, errNewer(name, t.Version)
	case err != nil || t.Epoch != epoch:
		return nil, altered(name, "it is not of this epoch")
	}
	return t, nil
}

// epochs returns those that have used the archive, in order. The name of an object says all: epochs/NUMBER-WORLD-EPOCH.
func (o objects) epochs(ctx context.Context) (all []world.Identity, _ error) {
	names, err := o.list(ctx, readTimeout, epochsFolder)
	for _, name := range names {
		if parts := strings.Split(path.Base(name), "-"); len(parts) == 3 {
			all = append(all, world.Identity{ID: parts[1], Epoch: parts[2]})
		}
	}
	return all, err
}

// claim has an epoch take the archive over, unless it has done so before. It refuses if another has since.
func (o objects) claim(ctx context.Context, own world.Identity) error {
	all, err := o.epochs(ctx)
	switch {
	case err != nil:
		return err
	case len(all) > 0 && all[0].ID != own.ID:
		return fmt.Errorf("the archive is that of another world, %s: give each world a place of its own", all[0].ID)
	case !slices.Contains(all, own):
		return o.put(ctx, epochsFolder+inName(uint64(len(all)+1))+"-"+own.ID+"-"+own.Epoch, []byte("\n"))
	case all[len(all)-1] != own:
		return fmt.Errorf("this cluster has stopped archiving: a restored world, in the epoch %s, has taken the archive over", all[len(all)-1].Epoch)
	}
	return nil
}
