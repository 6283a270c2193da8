package api

import (
	"cmp"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	plainType   = "text/plain; charset=utf-8"
	auditFormat = 1
)

// A signedCheckpoint is also the first line of an audit file.
type signedCheckpoint struct {
	Format     int    `json:"cadastre_audit"`
	Checkpoint string `json:"checkpoint"`
	Key        string `json:"key"`
}

// signCheckpoint gives the same bytes on every node, as all derive one key and Ed25519 uses no randomness.
func (s *Server) signCheckpoint(v *projections.View) (signedCheckpoint, error) {
	root, err := v.EventLog().Root(v.Seq())
	if err != nil {
		return signedCheckpoint{}, err
	}
	keys := s.keyring.Keys() // after the view was taken, so that a retired key never signs for its own end
	if keys.Err != nil {
		return signedCheckpoint{}, errKeysInDoubt
	}
	secret := keys.Current
	if _, rotated := v.Rotation(); rotated < keys.Rotated {
		secret = s.signers[0].secret // the rotation came just after the view
	}
	signed, key, err := secret.SignCheckpoint(v.World(), v.Seq(), root)
	return signedCheckpoint{auditFormat, signed, key}, err
}

func (c *call) currentCheckpoint() (signed signedCheckpoint, err error) {
	err = c.store.Read(func(v *projections.View) error {
		c.setSeq(v.Seq())
		signed, err = c.server.signCheckpoint(v)
		return err
	})
	return signed, err
}

var _ = addRoute(get, "/v1/checkpoint", anyone, hashRead, readCheckpoint)

func readCheckpoint(c *call) (answer, error) {
	signed, err := c.currentCheckpoint()
	if err != nil {
		return answer{}, err
	}
	return bodyAnswer(http.StatusOK, plainType, []byte(signed.Checkpoint)), nil
}

var _ = addRoute(get, "/v1/checkpoint/key", anyone, timelessRead, readCheckpointKey)

func readCheckpointKey(c *call) (answer, error) {
	signed, err := c.currentCheckpoint()
	if err != nil {
		return answer{}, err
	}
	return bodyAnswer(http.StatusOK, plainType, []byte(signed.Key)), nil
}

var _ = addRoute(get, "/v1/audit", auditors, historyRead, exportHistory)

// exportHistory sends an audit file. It reads one view and has no pages, because an
// erasure between two pages would remove text that no event in the file accounts for.
func exportHistory(c *call) (answer, error) {
	return downloadAnswer("application/jsonl", func(w io.Writer) error {
		return c.store.Read(func(v *projections.View) error {
			c.setSeq(v.Seq())
			signed, unsigned := c.server.signCheckpoint(v)
			line, err := json.Marshal(signed)
			if err := cmp.Or(unsigned, err); err != nil {
				return err
			}
			if _, err := w.Write(append(line, '\n')); err != nil {
				return err
			}
			for record, err := range v.Records(c.ctx) {
				if err == nil {
					line, _, err = appendEvent(line[:0], record)
				}
				if err == nil {
					_, err = w.Write(append(line, '\n'))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}), nil
}

// span reads two numbers of events. The first is required, and not above the
// second, which is the newest event if it is left out.
func (c *call) span(first, second string, newest world.Seq) (world.Seq, world.Seq, error) {
	high, err := c.number(second, int64(newest), 1, int64(newest))
	if err != nil {
		return 0, 0, err
	}
	low, err := c.number(first, 0, 1, high)
	if err == nil && low == 0 {
		err = world.Reject(world.Invalid, "%s is missing; it must be a whole number from 1 to %d", first, high)
	}
	return world.Seq(low), world.Seq(high), err
}

var _ = addRoute(get, "/v1/proofs/inclusion", auditors, hashRead.honouring("seq size"), proveInclusion)

func proveInclusion(c *call) (answer, error) {
	return c.view(func(v *projections.View) (any, error) {
		seq, size, err := c.span("seq", "size", v.Seq())
		if err != nil {
			return nil, err
		}
		hashes, err := v.EventLog().ProveInclusion(seq, size)
		return struct {
			Seq    world.Seq    `json:"seq"`
			Size   world.Seq    `json:"size"`
			Hashes []proof.Hash `json:"hashes"`
		}{seq, size, hashes}, err
	})
}

var _ = addRoute(get, "/v1/proofs/consistency", auditors, hashRead.honouring("from to"), proveConsistency)

func proveConsistency(c *call) (answer, error) {
	return c.view(func(v *projections.View) (any, error) {
		from, to, err := c.span("from", "to", v.Seq())
		if err != nil {
			return nil, err
		}
		hashes, err := v.EventLog().ProveConsistency(from, to)
		return struct {
			From   world.Seq    `json:"from"`
			To     world.Seq    `json:"to"`
			Hashes []proof.Hash `json:"hashes"`
		}{from, to, hashes}, err
	})
}
