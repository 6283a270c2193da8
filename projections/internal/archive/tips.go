package archive

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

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
