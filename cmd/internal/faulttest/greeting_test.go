//go:build unix

package faulttest

import (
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

	"example.com/cadastre/cmd/internal/harness"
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

// readGreeting returns the id of the node that dialled, and the bytes that told it.
func readGreeting(from io.Reader) (id string, greeting []byte, err error) {
	var length uint16
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return "", nil, err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(from, text); err != nil {
		return "", nil, err
	}
	var fields struct{ From struct{ ID string } }
	err = json.Unmarshal(text, &fields)
	return fields.From.ID, append(binary.BigEndian.AppendUint16(nil, length), text...), err
}
