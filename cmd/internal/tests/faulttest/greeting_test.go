//go:build unix

package faulttest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/big"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/raftnode"
)

// On loopback only the greeting tells who dialled, and it travels inside TLS. So
// a proxy holds the cluster's secret, and makes the certificate that nodes make.
func peerTLS(t testing.TB) *tls.Config {
	const name = "peer.cadastre.invalid"
	secret, err := raftnode.ParseSecret(harness.Secret)
	must(t, err)
	key := ed25519.NewKeyFromSeed(secret.Derive("peer tls"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	certificate, err := x509.ParseCertificate(encoded)
	must(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates:                []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}},
		ServerName:                  name,
		RootCAs:                     trusted,
		CurvePreferences:            []tls.CurveID{tls.X25519}, // the cheapest
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}

// A greeting opens each connection.
type greeting struct {
	Protocol string
	From     struct{ ID string }
}

// readGreeting also returns the bytes that it has read.
func readGreeting(from io.Reader) (hello greeting, read []byte, err error) {
	var length uint16
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return hello, nil, err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(from, text); err != nil {
		return hello, nil, err
	}
	err = json.Unmarshal(text, &hello)
	return hello, append(binary.BigEndian.AppendUint16(nil, length), text...), err
}

// A subject is what a call between nodes, and its answer, are about.
type subject int

const (
	otherSubject subject = iota // a greeting, a snapshot, or anything that is not Raft's
	heartbeat
	entries // also none, with the commit index
	votes   // and pre-votes
	takeOver
)

// subjectOf reads the start of one of Raft's calls: a byte for its type, and then a
// map in MessagePack. Only a heartbeat has 0 for the entry before its own.
func subjectOf(call []byte) subject {
	const appendEntries, requestVote, timeoutNow, requestPreVote = 0, 1, 3, 4
	switch call[0] {
	case appendEntries:
		if bytes.Contains(call, []byte("PrevLogEntry\x00")) {
			return heartbeat
		}
		return entries
	case requestVote, requestPreVote:
		return votes
	case timeoutNow:
		return takeOver
	}
	return otherSubject
}
