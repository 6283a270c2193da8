package api

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// Tokens and tickets have keys of their own, so that neither passes for the other.
const (
	tokenPurpose  = "tokens"
	ticketPurpose = "tickets"
)

const (
	tokenLifetime    = 24 * time.Hour
	ticketLifetime   = time.Minute
	rememberedTokens = 250_000
)

var errExpired = world.Reject(world.Unauthenticated, "the token has expired")

// A grant is what a token or a ticket says. The zero grant is a caller with neither.
type grant struct {
	actor           world.Actor
	issued, expires world.Time
	// lasts is when a stream that was opened with it ends: for a ticket, when its token expires.
	lasts world.Time
	// follows is the time of its holder's last revocation, if that is later than issued because the leader's clock was ahead.
	follows world.Time
	via     string  // what a player proved to get it, if anything
	signer  *signer // once it is verified
}

func newGrant(actor world.Actor, ttl time.Duration) grant {
	now := world.TimeOf(time.Now())
	return grant{actor: actor, issued: now, expires: now.Add(ttl), lasts: now.Add(ttl)}
}

// MintToken returns a token for an actor, which every node with that secret accepts until ttl has passed.
func MintToken(secret raftnode.Secret, actor world.Actor, ttl time.Duration) (string, error) {
	if ttl <= 0 {
		return "", world.Reject(world.Invalid, "a token must last for some time, and %s is none", ttl)
	}
	if err := cmp.Or(checkMintable(actor), checkReachable(actor.Player())); err != nil {
		return "", err
	}
	return sign(secret.Derive(tokenPurpose), newGrant(actor, ttl))
}

func checkMintable(actor world.Actor) error {
	if actor.Player().Reserved() {
		return world.Reject(world.Invalid, "ids that start with %q or %q are Cadastre's own to give", world.GuestPrefix, world.CandyBoxPrefix)
	}
	return actor.Check()
}

// checkReachable refuses the two ids that browsers and proxies take out of a URL's path.
func checkReachable(player world.PlayerID) error {
	if player == "." || player == ".." {
		return world.Reject(world.Invalid, "%q cannot be a new player's id, as no URL could name them", player)
	}
	return nil
}

// sign writes times to the millisecond, so that a token minted just after a revocation is not caught by it.
func sign(key []byte, g grant) (string, error) {
	seconds := func(t world.Time) float64 { return float64(t) / 1000 }
	claims := jwt.MapClaims{"role": g.actor.Role.String(), "sub": g.actor.Name, "iat": seconds(g.issued), "exp": seconds(g.expires)}
	if g.lasts != g.expires {
		claims["lasts"] = seconds(g.lasts)
	}
	if g.follows > g.issued {
		claims["follows"] = seconds(g.follows)
	}
	if g.via != "" {
		claims["via"] = g.via
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(key)
}

// A verifier checks tokens and caches the results, because a check costs a third of a whole request.
type verifier struct {
	signers  []*signer
	purpose  string
	verified *otter.Cache[string, grant]
}

func newVerifier(signers []*signer, purpose string) *verifier {
	return &verifier{signers, purpose, otter.Must(&otter.Options[string, grant]{MaximumSize: rememberedTokens})}
}

func (v *verifier) verify(token string) (grant, error) {
	g, known := v.verified.GetIfPresent(token)
	if !known {
		var err error
		if g, err = v.parse(token); err != nil {
			return grant{}, err
		}
		v.verified.Set(token, g)
	}
	if g.expires <= world.TimeOf(time.Now()) {
		v.verified.Invalidate(token)
		return grant{}, errExpired
	}
	if err := g.signer.check(); err != nil {
		return grant{}, err
	}
	return g, nil
}

// The times are left to verify, which checks them at every use.
var tokenParser = jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithoutClaimsValidation(), jwt.WithStrictDecoding())

// open returns a token's claims, and who signed them.
func (v *verifier) open(token string) (jwt.MapClaims, *signer, error) {
	for _, s := range v.signers {
		claims := jwt.MapClaims{}
		_, err := tokenParser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return s.keys[v.purpose], nil })
		if err == nil {
			return claims, s, nil
		} else if errors.Is(err, jwt.ErrTokenMalformed) {
			return nil, nil, world.Reject(world.Unauthenticated, `that is not a token; "cadastre token" prints one`)
		}
	}
	return nil, nil, world.Reject(world.Unauthenticated, "the token was not signed with this cluster's secret, or has been changed")
}

func (v *verifier) parse(token string) (grant, error) {
	claims, by, err := v.open(token)
	if err != nil {
		return grant{}, err
	}
	instant := func(name string) world.Time {
		seconds, _ := claims[name].(float64)
		return world.Time(math.Round(seconds * 1000))
	}
	roleName, _ := claims["role"].(string)
	g := grant{signer: by, issued: instant("iat"), expires: instant("exp"), lasts: cmp.Or(instant("lasts"), instant("exp"))}
	g.follows = instant("follows")
	g.via, _ = claims["via"].(string)
	g.actor.Name, _ = claims["sub"].(string)
	g.actor.Role, err = world.ParseRole(roleName)
	if err := cmp.Or(err, g.actor.Check()); err != nil {
		return grant{}, world.Reject(world.Unauthenticated, "the token names no caller: %v", err)
	}
	return g, nil
}
