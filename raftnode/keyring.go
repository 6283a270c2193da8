package raftnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/transport"
)

// maxFingerprints is how many secrets a data directory remembers.
const maxFingerprints = 16

// Keys says what a node's secrets count for, as of one rotation.
type Keys struct {
	// Current signs tokens and checkpoints.
	Current Secret
	// Next is to replace Current, and its tokens are good already. It is zero unless a rotation is being prepared.
	Next Secret
	// Rotated is the event of the last rotation, or 0 if there has been none.
	Rotated world.Seq
	// Err says why Current is not the secret that this event put in use, if it is not.
	// A node that has yet to apply a later rotation is in that state too.
	Err error

	retired bool        // the node was given a retired secret as its new one, and so accepts none
	lasting lastingKeys // nil with Err
}

// Accepts reports whether what the secret has signed is good.
func (k *Keys) Accepts(secret Secret) bool {
	return !k.retired && !secret.IsZero() && (secret.Equal(k.Current) || secret.Equal(k.Next))
}

func (k *Keys) forPeers() transport.Keys {
	const purpose = "peer tls"
	keys := transport.Keys{Current: k.Current.Derive(purpose), Rotated: uint64(k.Rotated)}
	if !k.Next.IsZero() {
		keys.Next = k.Next.Derive(purpose)
	}
	return keys
}

// unrotatedKeys are those of a node that knows of no rotation that concerns its secrets.
func unrotatedKeys(c Config) *Keys {
	if c.OldSecret.IsZero() {
		return &Keys{Current: c.Secret}
	}
	return &Keys{Current: c.OldSecret, Next: c.Secret}
}

// keysAt holds a node's secrets against what a state says of them.
func keysAt(state *projections.State, c Config) (keys *Keys, err error) {
	keys = unrotatedKeys(c)
	rotation, rotated := state.Rotation()
	if keys.Rotated = rotated; rotated == 0 {
		keys.lasting = lastingKeysOf(keys.Current)
		return keys, nil
	}
	oldKey, oldErr := keys.Current.checkpointKey(state.World())
	newKey, newErr := c.Secret.checkpointKey(state.World())
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, err
	}
	if newKey == rotation.NewKey || state.KeyRetired(oldKey) != 0 {
		keys.Current, keys.Next = c.Secret, Secret{}
	}
	switch retired := state.KeyRetired(newKey); {
	case retired != 0 && oldKey == rotation.NewKey:
		keys.retired, keys.Err = true, fmt.Errorf("the secret was retired at event %d, and the old secret is the one in use: swap them, or give one that has never been used", retired)
	case retired != 0:
		keys.retired, keys.Err = true, fmt.Errorf("the secret was retired at event %d: %s", retired, adviseSecret(rotation))
	case newKey == rotation.NewKey && oldKey != newKey && state.KeyRetired(oldKey) == 0:
		keys.Err = errSwapped
	case newKey != rotation.NewKey && oldKey != rotation.NewKey:
		keys.Err = fmt.Errorf("this node lacks the secret that has been in use since event %d: %s", rotated, adviseSecret(rotation))
	default:
		if keys.lasting, err = unseal(rotation.SealedKeys, keys.Current); err != nil {
			keys.Err = fmt.Errorf("event %d rotated the secret, but %w", rotated, err)
		}
	}
	return keys, nil
}

func adviseSecret(last world.Rotation) string {
	return "give the one whose key for checkpoints is " + last.NewKey + ", with --secret-file, in CADASTRE_SECRET or as DIR/secret"
}

// A keyring is what a node has worked out about its secrets.
type keyring struct {
	updating sync.Mutex
	keys     atomic.Pointer[Keys]
	// confirmed means that the node has been up to date under the secret that it signs with.
	confirmed atomic.Bool
	synced    atomic.Uint64 // the last rotation that no crash can undo
}

// Keys returns the node's keys as of its newest event, in any condition. They must
// not be changed. The pointer stays the same until a rotation.
func (n *Node) Keys() *Keys {
	if keys := n.keyring.keys.Load(); keys.Rotated == n.storage.Machine.Rotated() {
		return keys
	}
	n.keyring.updating.Lock()
	defer n.keyring.updating.Unlock()
	known := n.keyring.keys.Load()
	if known.Rotated == n.storage.Machine.Rotated() {
		return known
	}
	keys, err := n.readKeys()
	if err == nil {
		err = n.port.SetKeys(keys.forPeers())
	}
	if err != nil { // The next call tries again, and until then no secret is good.
		return &Keys{Current: known.Current, Next: known.Next, Rotated: known.Rotated, Err: err, retired: true}
	}
	n.keyring.keys.Store(keys)
	return keys
}

// HasSecret reports whether the node was started with the secret, as its new or its old one.
func (n *Node) HasSecret(secret Secret) bool { return unrotatedKeys(n.config).Accepts(secret) }

// readState lends read the newest state, in any condition.
func (n *Node) readState(read func(*projections.State) error) error {
	store := n.storage.Machine.Hold()
	if store == nil {
		return consensus.ErrClosing
	}
	defer store.Release()
	return store.Read(func(v *projections.View) error { return read(&v.State) })
}

func (n *Node) readKeys() (keys *Keys, err error) {
	err = n.readState(func(state *projections.State) (err error) {
		keys, err = keysAt(state, n.config)
		return err
	})
	return keys, err
}

var errSwapped = errors.New("the secret is the one in use, and the old secret is not an earlier one: swap them, or leave out --old-secret-file")

// openKeyring refuses the secrets that can be told to be wrong without asking a peer.
func (n *Node) openKeyring(blank bool) error {
	if n.config.Secret.Equal(n.config.OldSecret) {
		return errors.New("the secret and the old secret are the same: make a new one with `openssl rand -hex 32`, or leave out --old-secret-file")
	}
	keys, err := n.readKeys()
	alone := n.config.Join == nil && len(n.storage.Dir.Peers()) == 0
	if err != nil && alone {
		return err
	} else if err != nil { // the state is damaged, and a peer will replace it
		n.keyring.keys.Store(n.keysWithoutState())
		return nil
	}
	n.keyring.keys.Store(keys)
	switch {
	case keys.retired, errors.Is(keys.Err, errSwapped), keys.Err != nil && alone:
		return keys.Err
	case keys.Err != nil:
		n.config.Logger.Warn("this node gets ready only if its cluster has rotated the secret without it", "reason", keys.Err)
	case keys.Rotated == 0 && !blank:
		return n.checkFingerprints(keys)
	}
	return nil
}

// checkFingerprints is for a world that has never rotated, whose history names no secret.
func (n *Node) checkFingerprints(keys *Keys) error {
	used := n.storage.Dir.Fingerprints()
	current, next := slices.Index(used, keys.Current.fingerprint()), slices.Index(used, keys.Next.fingerprint())
	switch {
	case next >= 0 && (current < 0 || next < current):
		return errSwapped
	case current >= 0:
		n.keyring.confirmed.Store(true)
	case len(used) > 0 && !keys.Next.IsZero():
		return errors.New("the old secret is not one that this node has run with: give that one with --old-secret-file or, if the cluster has rotated without this node, only the newest")
	case len(used) > 0:
		n.config.Logger.Warn("this node has run with another secret; unless its cluster has rotated without it, " +
			"logins and Candy Box codes now lead to other players: to keep them, give the former secret with --old-secret-file")
	}
	return nil
}

// keysWithoutState are those of a node that cannot open its state.
func (n *Node) keysWithoutState() *Keys {
	if used := n.storage.Dir.Fingerprints(); slices.Equal(used, []string{n.config.Secret.fingerprint()}) {
		return &Keys{Current: n.config.Secret}
	}
	return unrotatedKeys(n.config)
}

// confirmSecret notes that the node is up to date under the secret that it signs with.
func (n *Node) confirmSecret(keys *Keys) error {
	n.keyring.confirmed.Store(true)
	used, current := n.storage.Dir.Fingerprints(), keys.Current.fingerprint()
	switch {
	case keys.Rotated != 0 && !slices.Equal(used, []string{current}):
		return n.storage.Dir.SaveFingerprints([]string{current})
	case !slices.Contains(used, current):
		return n.storage.Dir.SaveFingerprints(append(used[max(0, len(used)+1-maxFingerprints):], current))
	}
	return nil
}

// keepKeys follows the rotations, also at a node that nobody asks for its keys.
func (n *Node) keepKeys() {
	var confirmed *Keys
	n.tasks.Every(watchInterval, func() {
		caughtUp := n.engine.CaughtUp.Load() // before the keys, which are then no older
		keys := n.Keys()
		if keys == confirmed || keys != n.keyring.keys.Load() || n.findings.Now().Standstill() != nil {
			return
		}
		if uint64(keys.Rotated) != n.keyring.synced.Load() {
			if n.storage.Machine.Sync() != nil {
				return
			}
			n.keyring.synced.Store(uint64(keys.Rotated))
		}
		switch {
		case keys.retired, keys.Err != nil && caughtUp:
			n.config.Fatal(keys.Err)
		case caughtUp:
			confirmed = keys
			n.logKeys(keys)
			if err := n.confirmSecret(keys); err != nil {
				n.config.Logger.Warn("cannot note the secret's fingerprint on disk", "error", err)
			}
		}
	})
}

func (n *Node) logKeys(keys *Keys) {
	switch {
	case !keys.Next.IsZero():
		n.config.Logger.Info(`signing with the old secret until "cadastre cluster rotate"`, "new_secret", keys.Next.fingerprint())
	case !n.config.OldSecret.IsZero():
		n.config.Logger.Info("the old secret is retired, and this node no longer needs it", "seq", uint64(keys.Rotated))
	}
}
