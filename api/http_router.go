package api

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"example.com/cadastre/eventlog/world"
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

// Serve answers the listener's connections until Shutdown, and then returns
// http.ErrServerClosed.
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(listener) }

// ServeHTTP answers one request that another server has received.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.http.Handler.ServeHTTP(w, r) }

func (s *Server) newHTTPServer() *http.Server {
	router := echo.New()
	router.HTTPErrorHandler = s.sendRouterError
	router.Use(allowAnyOrigin)
	for _, r := range routes {
		addToRouter(router, r.method, r.path, s.endpoint(r).serveHTTP)
	}
	s.addStaticRoutes(router)
	s.addSocketRoute(router)
	return &http.Server{
		Handler:           router,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      answerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
}

// addToRouter adds a handler, and for a GET adds it for HEAD too.
func addToRouter(router *echo.Echo, method, path string, handler echo.HandlerFunc) {
	router.Add(method, path, handler)
	if method == get {
		router.HEAD(path, handler)
	}
}

// serveHTTP serves a request that Echo has matched to this endpoint.
func (e *endpoint) serveHTTP(c echo.Context) error {
	r, response := c.Request(), c.Response()
	req := request{
		ctx: r.Context(), method: r.Method, pathValues: c.ParamValues(), rawQuery: r.URL.RawQuery,
		headers: r.Header, peer: r.RemoteAddr, content: r.Body, contentLength: r.ContentLength,
	}
	if r.URL.RawPath != "" { // only then has Echo matched the escaped path
		for i, escaped := range req.pathValues {
			req.pathValues[i], _ = url.PathUnescape(escaped) // the server has parsed it before
		}
	}
	if r.ContentLength < 0 { // this makes net/http close the connection after a body that is too large
		req.content = http.MaxBytesReader(response.Writer, r.Body, e.route.bodyLimit)
	}
	var out responder = httpResponder{response}
	if e.route.takesSteps {
		out = withoutDeadline(response)
	}
	if e.serve(&req, out) != nil {
		panic(http.ErrAbortHandler) // cuts the connection
	}
	return nil
}

// sendRouterError answers a request that reached no endpoint: it has no route, or a static route failed.
func (s *Server) sendRouterError(err error, c echo.Context) {
	if c.Response().Committed {
		return // the client has gone
	}
	r := c.Request()
	switch {
	case errors.Is(err, echo.ErrNotFound):
		err = world.Reject(world.NotFound, "there is no route %.200s; /openapi.json lists them", r.URL.EscapedPath())
	case errors.Is(err, echo.ErrMethodNotAllowed):
		err = world.Reject(methodNotAllowed, "this route takes %s, and not %.20s", c.Response().Header().Get("Allow"), r.Method)
	}
	refused := call{request: request{ctx: r.Context(), method: r.Method}, server: s, route: &route{path: c.Path()}}
	httpResponder{c.Response()}.send(refused.refusal(err))
}

// allowAnyOrigin is safe because authority comes from a header, never from a cookie.
var allowAnyOrigin = middleware.CORSWithConfig(middleware.CORSConfig{
	Skipper:       func(c echo.Context) bool { return c.Request().Header[echo.HeaderOrigin] == nil },
	AllowMethods:  []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
	AllowHeaders:  []string{"Authorization", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "Last-Event-ID", "Cache-Control", "X-Requested-With"},
	ExposeHeaders: []string{"ETag", "Retry-After", seqHeader, epochHeader},
	MaxAge:        int((24 * time.Hour).Seconds()),
})
