package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/storage"
)

// Rotated is what came of [Node.Rotate].
type Rotated struct {
	// Seq is the event key_rotated, and Key verifies the checkpoints from there on.
	Seq world.Seq `json:"seq"`
	Key string    `json:"key"`
	// Repeated means that no node had a new secret, and the event is an earlier one.
	Repeated bool `json:"repeated"`
	// Behind names the members that were not seen to apply the event. Each takes old tokens until it does.
	Behind []string `json:"behind"`
}

// Rotate retires the old secret, on every node. It may be called on any node, and
// again. It refuses unless every member runs with the same new secret beside the old.
func (n *Node) Rotate(ctx context.Context, by world.Actor) (Rotated, error) {
	if by.Role != world.RoleAdmin {
		return Rotated{}, world.Reject(world.Forbidden, "this needs the role %s", world.RoleAdmin)
	}
	if err := n.awaitFreshness(ctx, Freshness{Linearizable: true}); err != nil {
		return Rotated{}, err
	}
	servers := n.engine.Servers()
	statuses := n.members.Poll(ctx, servers)
	keys := n.Keys()
	if keys.Err != nil {
		return Rotated{}, world.Reject(world.Unavailable, "%v", keys.Err)
	}
	prepared := slices.ContainsFunc(servers, func(s raft.Server) bool {
		// A member that has yet to apply the last rotation still takes that secret for new.
		waiting := statuses[s.ID].NewSecret
		return waiting != "" && waiting != keys.Current.fingerprint()
	})
	switch {
	case prepared:
		if err := n.checkPrepared(servers, statuses, keys); err != nil {
			return Rotated{}, err
		}
		if err := n.submitRotation(ctx, by, keys); err != nil {
			return Rotated{}, err
		}
	case keys.Rotated == 0:
		return Rotated{}, world.Reject(world.Invalid, "no node has a new secret: first restart each with one, and with the present one as --old-secret-file")
	}
	done := Rotated{Repeated: !prepared}
	err := n.readState(func(state *projections.State) error {
		rotation, seq := state.Rotation()
		done.Seq, done.Key = seq, rotation.NewKey
		return nil
	})
	done.Behind = n.awaitRotation(ctx, done.Seq)
	return done, err
}

// checkPrepared names a member that the rotation would shut out.
func (n *Node) checkPrepared(servers []raft.Server, statuses map[raft.ServerID]members.Status, keys *Keys) error {
	const lacks = "the node %s has no new secret: restart it with that, and with the present one as --old-secret-file"
	if err := consensus.CheckFormat(servers, machine.Format); err != nil {
		return world.Reject(world.Invalid, "%s", world.AsRejection(err).Detail)
	}
	if keys.Next.IsZero() {
		return world.Reject(world.Invalid, lacks, n.self.ID)
	}
	for _, server := range servers {
		switch status := statuses[server.ID]; {
		case !status.Answered:
			return world.Reject(world.Invalid, "the node %s does not answer (%s): start it with both secrets, or remove it", server.ID, status.Problem)
		case status.NewSecret == "":
			return world.Reject(world.Invalid, lacks, server.ID)
		case status.NewSecret != keys.Next.fingerprint():
			return world.Reject(world.Invalid, "the nodes %s and %s have different new secrets: restart one with the other's", server.ID, n.self.ID)
		}
	}
	return nil
}

// submitRotation returns once this node has applied it.
func (n *Node) submitRotation(ctx context.Context, by world.Actor, keys *Keys) error {
	var command world.RotateKey
	err := n.readState(func(state *projections.State) (err error) {
		command.Rotation, err = newRotation(state.World(), keys)
		return err
	})
	if err != nil {
		return err
	}
	result, err := n.Submit(ctx, world.Request{Actor: by, Command: &command})
	switch {
	case err != nil:
		return err
	case result.Rejection != nil:
		return result.Rejection
	case !n.writes.AwaitSeq(ctx, result.Seq, consensus.RequestTimeout):
		return world.Reject(world.OutcomeUnknown, "the secret is rotated, but event %d has not reached this node", result.Seq)
	}
	return nil
}

func newRotation(identity world.Identity, keys *Keys) (world.Rotation, error) {
	oldKey, oldErr := keys.Current.checkpointKey(identity)
	newKey, newErr := keys.Next.checkpointKey(identity)
	endorsement, endorseErr := proof.Endorse(originOf(identity), keys.Current.Derive(checkpointPurpose), newKey)
	sealed, sealErr := keys.lasting.seal(keys.Next)
	return world.Rotation{OldKey: oldKey, NewKey: newKey, Endorsement: endorsement, SealedKeys: sealed}, cmp.Or(oldErr, newErr, endorseErr, sealErr)
}

// awaitRotation returns the members that do not come to have a rotation on disk.
func (n *Node) awaitRotation(ctx context.Context, seq world.Seq) (behind []string) {
	ctx, cancel := context.WithTimeout(ctx, consensus.RequestTimeout)
	defer cancel()
	waiting := slices.Clone(n.engine.Servers())
	for ; ctx.Err() == nil; time.Sleep(watchInterval / 2) {
		statuses := n.members.Poll(ctx, waiting)
		if waiting = slices.DeleteFunc(waiting, func(s raft.Server) bool { return statuses[s.ID].Rotated >= seq }); len(waiting) == 0 {
			break
		}
	}
	behind = []string{}
	for _, server := range waiting {
		behind = append(behind, string(server.ID))
	}
	return behind
}

// ReplaceLostSecret gives config.Secret to a world that has rotated its secret, and
// then lost it. The directory must come straight from [Recover] or [Restore]. The
// lasting keys are lost with the secret, and nothing endorses the new one.
// It reports whether the world needed that.
func ReplaceLostSecret(config Config) (replaced bool, err error) {
	if config.Secret.IsZero() {
		return false, errors.New("a lost secret needs a new one in its place")
	}
	err = withStorage(config, func(s *storage.Storage) error {
		if !s.Dir.Identity.Founding || s.Dir.Identity.Unfinished != "" {
			return fmt.Errorf("%s has not just been recovered or restored", s.Dir.Path)
		}
		state := s.Machine.Hold()
		defer state.Release()
		var last world.Rotation
		readErr := state.Read(func(v *projections.View) error {
			last, _ = v.Rotation()
			return nil
		})
		newKey, keyErr := config.Secret.checkpointKey(state.World())
		sealed, sealErr := lastingKeysOf(config.Secret).seal(config.Secret)
		if err := cmp.Or(readErr, keyErr, sealErr); err != nil || last.NewKey == "" || last.NewKey == newKey {
			return err
		}
		replaced = true
		return applyAlone(s, &world.RotateKey{Rotation: world.Rotation{OldKey: last.NewKey, NewKey: newKey, SealedKeys: sealed}})
	})
	return replaced && err == nil, err
}
