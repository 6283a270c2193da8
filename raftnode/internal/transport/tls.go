package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"time"
)

const peerName = "peer.cadastre.invalid"

// peerTLS returns the settings for both ends of a connection. Every node makes
// the same certificate from the same 32-byte key, and trusts that one alone, so
// a handshake succeeds exactly when both ends hold the cluster's secret.
func peerTLS(key []byte) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(key)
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
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}},
		ServerName:                  peerName,
		RootCAs:                     trusted,
		ClientCAs:                   trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}, nil
}
