package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// Routes returns what the server answers, such as "GET /v1/maps/:key". HEAD goes with each GET.
func (s *Server) Routes() (routes []string) {
	for _, route := range s.http.Handler.(*echo.Echo).Routes() {
		if route.Method != http.MethodHead {
			routes = append(routes, route.Method+" "+route.Path)
		}
	}
	return routes
}
