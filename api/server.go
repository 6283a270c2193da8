// Package api serves a node over HTTP: routes, tokens, rate limits and streams.
//
// It authenticates, bounds and parses a request, and renders the answer. It
// holds no rule of the game: whether a write is allowed is decided in log order,
// by the node.
//
// A handler takes a call and returns an answer, and both are plain values. Its
// route is declared on the line above it. Only the files http_*.go know Echo and
// the connection: they turn an HTTP request into a request, give that to
// endpoint.serve, and write what comes back.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"weak"

	"golang.org/x/sync/semaphore"

	"example.com/cadastre/api/internal/openid"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// Options configure a Server. Only Secret is required.
type Options struct {
	// Secret is the cluster's, from which the key for tokens derives. If the node
	// has it too, the server follows the node's keys through a rotation.
	Secret raftnode.Secret
	// Logger is slog's default if nil.
	Logger *slog.Logger
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
}

// A Server answers HTTP requests from one node.
type Server struct {
	node    *raftnode.Node
	logger  *slog.Logger
	proxies []netip.Prefix
	http    *http.Server

	keyring         keyring
	signers         []*signer
	tokens, tickets *verifier
	writes, logins  *limiter
	providers       *openid.Verifier
	largeBodies     *semaphore.Weighted
	metrics         *metrics

	streamSlots *semaphore.Weighted
	feed        *feed
	stats       *statsPublisher

	alive   context.Context // ends with Shutdown
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New returns the server of a node. End it with Shutdown, before the node is closed.
func New(node *raftnode.Node, options Options) *Server {
	s := &Server{
		node:        node,
		logger:      cmp.Or(options.Logger, slog.Default()),
		proxies:     options.TrustedProxies,
		keyring:     keyringFor(node, options.Secret),
		writes:      newLimiter(),
		logins:      newLimiter(),
		largeBodies: semaphore.NewWeighted(maxLargeBodiesBytes),
		metrics:     newMetrics(node),
		streamSlots: semaphore.NewWeighted(maxStreams),
		stats:       newStatsPublisher(),
	}
	s.providers = openid.NewVerifier(s.logger)
	s.signers = newSigners(s.keyring)
	s.tokens, s.tickets = newVerifier(s.signers, tokenPurpose), newVerifier(s.signers, ticketPurpose)
	s.feed = newFeed(s.withStore)
	s.alive, s.stop = context.WithCancel(context.Background())
	s.http = s.newHTTPServer()
	s.workers.Go(func() { s.feed.run(s.alive, node.Changed) })
	s.workers.Go(func() { s.stats.run(s.alive, s.withStore) })
	s.workers.Go(s.retireOldSigner)
	return s
}

// Shutdown ends all streams, and waits for the other requests that are under way.
// Those that outlast the context are cut off.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop()
	defer s.workers.Wait()
	if err := s.http.Shutdown(ctx); err != nil {
		return errors.Join(err, s.http.Close())
	}
	return nil
}

// A storeID tells a store from the one that replaces it, and does not keep it in
// memory. After a repair the new store may have fewer events, or other ones.
type storeID = weak.Pointer[projections.Store]

// isCurrent reports whether the node serves from that store.
func (s *Server) isCurrent(id storeID) bool {
	var current storeID
	err := s.withStore(func(store *projections.Store) error {
		current = weak.Make(store)
		return nil
	})
	return err == nil && current == id
}

// A storeAccess is Server.withStore, or what a test puts in its place.
type storeAccess func(use func(*projections.Store) error) error

// withStore calls use with the node's current store, and holds that store until use returns.
func (s *Server) withStore(use func(*projections.Store) error) error {
	store, err := s.node.Store(s.alive, raftnode.Freshness{})
	if err != nil {
		return err
	}
	defer store.Release()
	return use(store)
}
