package api

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/cadastre/api/internal/web"
)

const (
	get   = http.MethodGet
	post  = http.MethodPost
	put   = http.MethodPut
	patch = http.MethodPatch
	del   = http.MethodDelete
)

// addRoutes lists every route, with the roles that get as far as its handler. Its parameters are in routeInputs.
func (s *Server) addRoutes() {
	s.route(get, "/v1/maps/:key", readers, s.readMap)
	s.route(post, "/v1/maps/:key", writers, s.place)
	s.route(patch, "/v1/maps/:key", writers, s.edit)
	s.route(del, "/v1/maps/:key", writers, s.remove)
	s.route(post, "/v1/maps/:key/transfer", writers, s.transfer)
	s.route(put, "/v1/maps/:key/acl", writers, s.setACL)
	s.route(get, "/v1/maps/:key/stream", watchers, s.streamMap)
	s.route(get, "/v1/area", readers, s.readArea)
	s.route(get, "/v1/cities", staff, s.exportCities)
	s.route(post, "/v1/commands", servers, s.runCommands)

	s.route(post, "/v1/tokens", servers, s.mintPlayerToken)
	s.route(post, "/v1/guests", anyone, s.logInGuest)
	s.route(post, "/v1/tickets", bearers, s.mintTicket)

	s.route(get, "/v1/players/:id", readers, s.readPlayer)
	s.route(get, "/v1/players/:id/buddies", bearers, s.readBuddies)
	s.route(put, "/v1/players/:id/buddies/:other", writers, s.setBuddy)
	s.route(del, "/v1/players/:id/buddies/:other", writers, s.setBuddy)
	s.route(put, "/v1/players/:id/ban", admins, s.setBan)
	s.route(del, "/v1/players/:id/ban", admins, s.setBan)
	s.route(post, "/v1/players/:id/erase", admins, s.erase)
	s.route(post, "/v1/clans", writers, s.foundClan)
	s.route(get, "/v1/clans/:id", readers, s.readClan)
	s.route(put, "/v1/clans/:id/members/:player", writers, s.setMember)
	s.route(del, "/v1/clans/:id/members/:player", writers, s.setMember)

	s.route(post, "/v1/stats", writers, s.report)
	s.route(get, "/v1/stats", readers, s.readStats)
	s.route(get, "/v1/stats/stream", watchers, s.streamStats)
	s.route(get, "/v1/leaderboards/:stat", readers, s.readLeaderboard)
	s.route(post, "/update", anyone, s.candyBoxUpdate)
	s.route(get, "/ping", anyone, s.candyBoxPing)

	s.routeBatches()
	s.routeTimers()
	s.routeHistory()

	s.route(get, "/v1/config", readers, s.readSettings)
	s.route(patch, "/v1/config", admins, s.patchSettings)
	s.route(get, "/v1/cluster", operators, s.readCluster)
	s.route(del, "/v1/cluster/nodes/:id", operators, s.changeMember(s.node.Remove))
	s.route(post, "/v1/cluster/nodes/:id/promote", operators, s.changeMember(s.node.Promote))
	s.route(post, "/v1/cluster/nodes/:id/demote", operators, s.changeMember(s.node.Demote))
	s.route(post, "/v1/cluster/step-down", operators, s.stepDown)
	s.route(get, "/v1/backup", admins, s.backUp)

	// These need no token, and answer before the node has a world.
	s.handle(get, "/healthz", sayOK)
	s.handle(get, "/readyz", s.sayReady)
	s.handle(get, "/openapi.json", sendOpenAPI)
	s.handle(get, "/metrics", echo.WrapHandler(s.metrics.handler))
	pages := echo.WrapHandler(web.Handler())
	for _, path := range []string{"/", "/client.js", "/app/*"} {
		s.handle(get, path, pages)
	}
}

// route adds a handler that has a known caller, and the store as fresh as they asked.
func (s *Server) route(method, path string, who audience, handler func(*call) error) {
	inputs := newInputReader(method, path)
	s.handle(method, path, func(context echo.Context) error {
		c := &call{Context: context, server: s, inputs: inputs}
		defer c.release()
		if err := s.begin(c, who); err != nil {
			return err
		}
		return handler(c)
	})
}

// handle adds a handler, and counts its requests.
func (s *Server) handle(method, path string, handler echo.HandlerFunc) {
	observe := s.metrics.observer(method, path)
	counted := func(c echo.Context) error {
		began := time.Now()
		if err := handler(c); err != nil {
			c.Error(err)
		}
		observe(c.Response().Status, time.Since(began))
		return nil
	}
	s.echo.Add(method, path, counted)
	if method == get {
		s.echo.HEAD(path, counted)
	}
}
