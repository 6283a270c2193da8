// Package api serves a node over HTTP: routes, tokens, rate limits and streams.
//
// It authenticates, bounds and parses a request, and renders the answer. It
// holds no rule of the game: whether a write is allowed is decided in log order,
// by the node.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"golang.org/x/sync/semaphore"

	"example.com/cadastre/raftnode"
)

// A client that is slower than these loses its connection, and holds up nobody.
const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	answerTimeout  = 45 * time.Second
	idleTimeout    = 2 * time.Minute
	// pieceTimeout bounds each write of a stream or a download, which have no end in time.
	pieceTimeout   = 15 * time.Second
	maxHeaderBytes = 32 << 10
)

// Options configure a Server. Only Secret is required.
type Options struct {
	// Secret is the cluster's, from which the key for tokens derives.
	Secret raftnode.Secret
	// Logger is slog's default if nil.
	Logger *slog.Logger
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
}

// A Server answers HTTP requests from one node.
type Server struct {
	node    *raftnode.Node
	secret  raftnode.Secret
	logger  *slog.Logger
	proxies []netip.Prefix
	echo    *echo.Echo
	http    *http.Server

	tokens, tickets *issuer
	fingerprintKey  []byte
	writes, logins  *limiter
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
		node:           node,
		secret:         options.Secret,
		logger:         cmp.Or(options.Logger, slog.Default()),
		proxies:        options.TrustedProxies,
		echo:           echo.New(),
		tokens:         newIssuer(options.Secret, tokenPurpose),
		tickets:        newIssuer(options.Secret, ticketPurpose),
		fingerprintKey: options.Secret.Derive("request fingerprints"),
		writes:         newLimiter(),
		logins:         newLimiter(),
		largeBodies:    semaphore.NewWeighted(maxLargeBodiesBytes),
		metrics:        newMetrics(node),
		streamSlots:    semaphore.NewWeighted(maxStreams),
		stats:          newStatsPublisher(),
	}
	s.feed = newFeed(s.withStore)
	s.alive, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:           s.echo,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      answerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	s.echo.HTTPErrorHandler = s.sendProblem
	s.echo.Use(allowAnyOrigin)
	s.addRoutes()
	s.workers.Go(func() { s.feed.run(s.alive, node.Changed) })
	s.workers.Go(func() { s.stats.run(s.alive, s.withStore) })
	return s
}

// Serve answers the listener's connections until Shutdown, and then returns
// http.ErrServerClosed.
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(listener) }

// ServeHTTP answers one request that another server has received.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.echo.ServeHTTP(w, r) }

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

// allowAnyOrigin is safe because authority comes from a header, never from a cookie.
var allowAnyOrigin = middleware.CORSWithConfig(middleware.CORSConfig{
	Skipper:       func(c echo.Context) bool { return c.Request().Header[echo.HeaderOrigin] == nil },
	AllowMethods:  []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
	AllowHeaders:  []string{"Authorization", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-ID", "Cache-Control", "X-Requested-With"},
	ExposeHeaders: []string{"ETag", "Retry-After", seqHeader, epochHeader},
	MaxAge:        int((24 * time.Hour).Seconds()),
})
