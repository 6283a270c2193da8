package transport

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
)

// Keys are what a node admits its peers by. Each has 32 bytes, and stands for one secret.
type Keys struct {
	Current []byte
	// Next is to replace Current, and may be nil. Two nodes that hold it connect
	// under it at once, so that a rotation cuts no connection between members.
	Next []byte
	// Rotated is the event of the last rotation that the node has applied.
	Rotated uint64
}

// A keyring is Keys, ready for handshakes. It is replaced, never changed.
type keyring struct {
	held    []*peerKey // the newest first, so Current is the last
	rotated uint64
}

// newKeyring takes over the keys that the former one has too, and retires its others.
func newKeyring(keys Keys, former *keyring) (*keyring, error) {
	ring := &keyring{rotated: keys.Rotated}
	for _, seed := range [][]byte{keys.Next, keys.Current} {
		if seed == nil {
			continue
		}
		key, err := newPeerKey(seed)
		if err != nil {
			return nil, err
		}
		ring.held = append(ring.held, cmp.Or(former.find(key.id), key))
	}
	for _, key := range former.held {
		if ring.find(key.id) == nil {
			key.retire()
		}
	}
	return ring, nil
}

func (r *keyring) current() *peerKey { return r.held[len(r.held)-1] }

func (r *keyring) find(id string) *peerKey {
	for _, key := range r.held {
		if key.id == id {
			return key
		}
	}
	return nil
}

// SetKeys replaces the port's keys, and cuts every connection under one that is
// left out. Calls must not overlap.
func (p *Port) SetKeys(keys Keys) error {
	ring, err := newKeyring(keys, p.keys.Load())
	if err == nil {
		p.keys.Store(ring)
	}
	return err
}

// server returns the settings for accepting one connection. It tells chosen of the
// newest key that both ends hold, or else of the current one.
func (r *keyring) server(chosen func(*peerKey)) *tls.Config {
	return &tls.Config{SessionTicketsDisabled: true, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		key := r.current()
		if i := slices.IndexFunc(r.held, func(k *peerKey) bool { return slices.Contains(hello.SupportedProtos, k.id) }); i >= 0 {
			key = r.held[i]
		}
		chosen(key)
		return key.tls, nil
	}}
}

// client returns the settings for making one connection. It offers the ids of its
// keys as protocols, which a build with one key ignores, and tells chosen of the key that the other end takes.
func (r *keyring) client(chosen func(*peerKey)) *tls.Config {
	config := r.current().tls.Clone()
	config.RootCAs, config.NextProtos = config.RootCAs.Clone(), r.claim().Held
	for _, key := range r.held {
		config.RootCAs.AddCert(key.certificate.Leaf)
	}
	var taken *peerKey
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if taken = r.find(idOf(state.PeerCertificates[0])); taken == nil {
			return &tls.CertificateVerificationError{Err: errForeignCertificate}
		}
		chosen(taken)
		return nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &taken.certificate, nil }
	return config
}

// A keyClaim is what a greeting says of the dialler's keys. A build with one key says nothing.
type keyClaim struct {
	Held    []string // as in a keyring
	Rotated uint64
}

func (r *keyring) claim() keyClaim {
	claim := keyClaim{Rotated: r.rotated}
	for _, key := range r.held {
		claim.Held = append(claim.Held, key.id)
	}
	return claim
}

// judgeKeys refuses a pair of nodes that share a secret, but would go on to sign with
// different ones. Of the two, the one that has applied the later rotation knows better.
func judgeKeys(ownID string, own keyClaim, theirID string, theirs keyClaim) (refusal string) {
	if len(theirs.Held) == 0 {
		return ""
	}
	ownCurrent, theirCurrent := own.Held[len(own.Held)-1], theirs.Held[len(theirs.Held)-1]
	switch {
	case ownCurrent == theirCurrent,
		own.Rotated > theirs.Rotated && slices.Contains(theirs.Held, ownCurrent),
		own.Rotated < theirs.Rotated && slices.Contains(own.Held, theirCurrent):
		return ""
	}
	return fmt.Sprintf(`the nodes %s and %s sign with different secrets: until "cadastre cluster rotate", `+
		"a node with the new secret also needs the one in use, as --old-secret-file", ownID, theirID)
}
