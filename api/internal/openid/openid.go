// Package openid verifies the ID tokens of OpenID Connect providers. It is the only
// part of a node that calls a provider, and a call holds up nothing but logins at that provider.
package openid

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/maypok86/otter/v2"

	"example.com/cadastre/eventlog/world"
)

const (
	// Patience is how long a login waits for its provider.
	Patience = 5 * time.Second
	// keyLifetime is how long a key that a provider has withdrawn may still pass. A new key is fetched at its first use.
	keyLifetime    = time.Hour
	maxAnswerBytes = 1 << 20
	// maxClockLead is what the library allows for "nbf".
	maxClockLead = 5 * time.Minute
)

// algorithms are those with a public key. A shared secret, or none, would prove nothing here.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}

// A Verifier remembers what it has discovered of each issuer.
type Verifier struct {
	logger  *slog.Logger
	issuers *otter.Cache[string, *issuer]
}

type issuer struct {
	keys       *oidc.RemoteKeySet
	algorithms []string
}

// NewVerifier returns a Verifier that logs why a provider could not be used.
func NewVerifier(logger *slog.Logger) *Verifier {
	return &Verifier{logger, otter.Must(&otter.Options[string, *issuer]{
		MaximumSize:      4 * world.MaxLogins,
		ExpiryCalculator: otter.ExpiryWriting[string, *issuer](keyLifetime),
	})}
}

// Verify returns the subject of an ID token. Its error is a rejection: Unauthenticated
// with the cause if the token is wrong, and Unavailable if the provider could not be asked.
func (v *Verifier) Verify(ctx context.Context, provider world.Provider, idToken string) (subject string, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	known, err := v.issuers.Get(ctx, provider.Issuer, otter.LoaderFunc[string, *issuer](discover))
	if err != nil {
		return "", v.unavailable(provider, err)
	}
	keys := &watchedKeys{remote: known.keys}
	// The library checks one audience, and a game has one for each platform.
	config := &oidc.Config{SupportedSigningAlgs: known.algorithms, SkipClientIDCheck: true}
	token, err := oidc.NewVerifier(provider.Issuer, keys, config).Verify(ctx, idToken)
	if keys.unreachable != nil {
		return "", v.unavailable(provider, keys.unreachable)
	}
	if err == nil {
		err = checkClaims(token, provider)
	}
	if err != nil {
		return "", world.Reject(world.Unauthenticated, "the id_token was refused: %.400s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	return token.Subject, nil
}

func checkClaims(token *oidc.IDToken, provider world.Provider) error {
	switch {
	case !slices.ContainsFunc(token.Audience, func(audience string) bool { return slices.Contains(provider.Audiences, audience) }):
		return fmt.Errorf("its audience is %q, and the settings list %q", token.Audience, provider.Audiences)
	case time.Until(token.IssuedAt) > maxClockLead:
		return fmt.Errorf("it was issued in the future, at %s", token.IssuedAt.UTC().Format(time.RFC3339))
	case token.Subject == "":
		return errors.New("it names no subject")
	}
	return nil
}

// unavailable keeps the cause to the log, as it may quote whatever the provider answered.
func (v *Verifier) unavailable(provider world.Provider, cause error) error {
	v.logger.Warn("a login provider could not be used", "issuer", provider.Issuer, "error", fmt.Sprintf("%.400s", cause))
	if mismatch, is := errors.AsType[*oidc.IssuerMismatchError](cause); is {
		return world.Reject(world.Unavailable, "the provider calls itself %.200q, and the settings have the issuer %q; they must be the same", mismatch.Discovered, provider.Issuer)
	}
	return world.Reject(world.Unavailable, "the login provider at %s is down, or gave no usable answer within %s; the node's log has the cause", provider.Issuer, Patience)
}

// discover is shared by all who wait for one issuer, so it does not end with the first of them.
func discover(_ context.Context, url string) (*issuer, error) {
	client := &http.Client{Timeout: Patience, Transport: transport{plainAllowed: strings.HasPrefix(url, "http:")}}
	ctx := oidc.ClientContext(context.Background(), client)
	provider, err := oidc.NewProvider(ctx, url)
	if err != nil {
		return nil, err
	}
	var document struct {
		Keys       string   `json:"jwks_uri"`
		Algorithms []string `json:"id_token_signing_alg_values_supported"`
	}
	if err := provider.Claims(&document); err != nil {
		return nil, err
	}
	usable := slices.DeleteFunc(document.Algorithms, func(name string) bool { return !slices.Contains(algorithms, name) })
	return &issuer{oidc.NewRemoteKeySet(ctx, document.Keys), usable}, nil
}

// watchedKeys tells keys that could not be fetched from a wrong signature, which the library's verifier reports alike.
type watchedKeys struct {
	remote      *oidc.RemoteKeySet
	unreachable error
}

func (k *watchedKeys) VerifySignature(ctx context.Context, jwt string) ([]byte, error) {
	payload, err := k.remote.VerifySignature(ctx, jwt)
	if k.unreachable = errors.Unwrap(err); err != nil { // Only a failed fetch has a cause.
		return nil, errors.New("no key of the provider has signed it")
	}
	return payload, nil
}

// transport bounds an answer, and keeps an issuer with TLS from sending us to an address without.
type transport struct{ plainAllowed bool }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !t.plainAllowed {
		return nil, errors.New("the address does not use TLS")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
