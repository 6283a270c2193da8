package api

import (
	"bufio"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/labstack/echo/v4"

	"example.com/cadastre/eventlog/world"
)

const socketPath = "/v1/socket"

// addSocketRoute adds the route that turns a connection into a socket.
func (s *Server) addSocketRoute(router *echo.Echo) {
	all := newSockets(s)
	addToRouter(router, get, socketPath, func(c echo.Context) error {
		all.upgrade(c.Response(), c.Request())
		return nil
	})
}

// upgrade opens a socket. It returns at once, so that the socket keeps nothing of the HTTP request.
func (all *sockets) upgrade(response *echo.Response, r *http.Request) {
	k := &socket{sockets: all, peer: r.RemoteAddr}
	k.headers = map[string][]string{"Authorization": r.Header["Authorization"], "X-Forwarded-For": r.Header["X-Forwarded-For"]}
	opening := all.opening.handledBy(func(c *call) (answer, error) {
		return answer{status: http.StatusSwitchingProtocols}, k.open(c, func() error { return k.accept(response.Writer, r) })
	})
	_ = opening.serve(&request{ctx: r.Context(), method: r.Method, rawQuery: r.URL.RawQuery, headers: r.Header, peer: r.RemoteAddr}, upgradeResponder{httpResponder{response}})
}

// An upgradeResponder sends only refusals. The library has answered a handshake that succeeded.
type upgradeResponder struct{ httpResponder }

func (u upgradeResponder) send(a answer) {
	if a.status != http.StatusSwitchingProtocols {
		u.httpResponder.send(a)
	}
}

// accept shakes hands. Any origin may connect, because authority comes from a token, never from a cookie.
func (k *socket) accept(w http.ResponseWriter, r *http.Request) (err error) {
	k.ws, err = websocket.Accept(&handshake{w, k}, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		w.Header().Del("Connection")
		w.Header().Del("Upgrade")
		return world.Reject(world.Malformed, "this route takes a WebSocket handshake over HTTP/1.1, and a proxy must pass on its headers Upgrade and Connection: %.200v", err)
	}
	k.ws.SetReadLimit(-1) // socket.read has a limit that leaves the socket open
	return nil
}

// A handshake puts a bufferedConn beneath the library, and drops the library's refusals, which are not problem documents.
type handshake struct {
	http.ResponseWriter
	socket *socket
}

func (h *handshake) WriteHeader(status int) {
	if status == http.StatusSwitchingProtocols {
		h.ResponseWriter.WriteHeader(status)
	}
}

func (h *handshake) Write(refusal []byte) (int, error) { return len(refusal), nil }

func (h *handshake) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	buffered := newBufferedConn(conn, h.socket.limits.write, h.socket.hasRequests)
	h.socket.conn = buffered
	return buffered, bufio.NewReadWriter(buffers.Reader, bufio.NewWriterSize(buffered, 256)), nil
}

// A socketRouter finds the endpoint of a message. It uses Echo's router, so a path means the same as over HTTP.
type socketRouter struct {
	echo      *echo.Echo
	endpoints map[[2]string]*endpoint // by method and pattern
	contexts  sync.Pool
}

func newSocketRouter(s *Server) *socketRouter {
	router := &socketRouter{echo: echo.New(), endpoints: map[[2]string]*endpoint{}}
	router.contexts.New = func() any { return router.echo.NewContext(nil, nil) }
	for _, r := range routes {
		router.echo.Add(r.method, r.path, echo.NotFoundHandler) // only the pattern is used
		router.endpoints[[2]string{r.method, r.path}] = s.endpoint(overSocket(r))
	}
	return router
}

// find returns the endpoint for a request's method and target, and fills in its path values and query.
func (router *socketRouter) find(req *request, target string) (*endpoint, error) {
	path, query, _ := strings.Cut(target, "?")
	escaped := false
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "%") {
		parsed, err := url.ParseRequestURI(path)
		if err != nil || path[0] != '/' {
			return nil, world.Reject(world.Malformed, "the path %.200q must start with a slash, and be URL-encoded", path)
		}
		if escaped = parsed.RawPath != ""; !escaped {
			path = parsed.Path
		}
	}
	c := router.contexts.Get().(echo.Context)
	defer router.contexts.Put(c)
	c.Reset(nil, nil)
	router.echo.Router().Find(req.method, path, c)
	if allowed, refused := c.Get(echo.ContextKeyHeaderAllow).(string); refused {
		return nil, world.Reject(methodNotAllowed, "this route takes %s, and not %.20s", strings.TrimPrefix(allowed, "OPTIONS, "), req.method)
	}
	e := router.endpoints[[2]string{req.method, c.Path()}]
	if e == nil {
		return nil, world.Reject(world.NotFound, "there is no route %.200s on a socket; /openapi.json lists the routes", path)
	}
	req.rawQuery, req.pathValues = query, append([]string(nil), c.ParamValues()...)
	for i := 0; escaped && i < len(req.pathValues); i++ {
		req.pathValues[i], _ = url.PathUnescape(req.pathValues[i]) // the whole path has been parsed
	}
	return e, nil
}
