package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"math/big"
	"time"
)

const peerName = "peer.cadastre.invalid"

var errForeignCertificate = errors.New("the certificate is not one that a node makes")

// A peerKey is one secret, as TLS needs it. Every node makes the same certificate
// from the same 32 bytes, and trusts that one alone, so a handshake succeeds
// exactly when both ends hold the secret.
type peerKey struct {
	id          string
	certificate tls.Certificate
	tls         *tls.Config     // for either end of a connection
	valid       context.Context // ends with retire
	retire      context.CancelFunc
}

func idOf(certificate *x509.Certificate) string {
	hash := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(hash[:16])
}

func newPeerKey(seed []byte) (*peerKey, error) {
	private := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{peerName},
		// Always valid: a wrong clock must not split a cluster.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	key := &peerKey{id: idOf(certificate), certificate: tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: private, Leaf: certificate}}
	key.valid, key.retire = context.WithCancel(context.Background())
	key.tls = &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{key.certificate},
		ServerName:                  peerName,
		RootCAs:                     trusted,
		ClientCAs:                   trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
	return key, nil
}
