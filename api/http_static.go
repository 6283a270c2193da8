package api

import (
	_ "embed"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/cadastre/api/internal/compression"
	"example.com/cadastre/api/internal/web"
)

// addStaticRoutes adds the routes that serve no part of the world: probes, metrics and
// files. They need no token, and answer before the node has a world.
func (s *Server) addStaticRoutes(router *echo.Echo) {
	pages := echo.WrapHandler(web.Handler())
	for path, handler := range map[string]echo.HandlerFunc{
		"/healthz":      sayOK,
		"/readyz":       s.sayReady,
		"/openapi.json": sendOpenAPI,
		"/metrics":      echo.WrapHandler(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})),
		"/":             pages,
		"/client.js":    pages,
		"/app/*":        pages,
	} {
		observe := s.metrics.observer(get, path)
		addToRouter(router, get, path, func(c echo.Context) error {
			began := time.Now()
			if err := handler(c); err != nil {
				c.Error(err)
			}
			observe(c.Response().Status, time.Since(began))
			return nil
		})
	}
}

func sayOK(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSONBlob(http.StatusOK, []byte(`{"status":"ok"}`))
}

func (s *Server) sayReady(c echo.Context) error {
	if err := s.node.Ready(); err != nil {
		return err
	}
	return sayOK(c)
}

// openAPI is the reference of the routes. The tests check every request and answer against it.
//
//go:embed openapi.json
var openAPI []byte

var openAPIFile = compression.NewFile(openAPI)

func sendOpenAPI(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "no-cache")
	return c.JSONBlob(http.StatusOK, openAPIFile.For(c.Request().Header, c.Response().Header()))
}
