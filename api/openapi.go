package api

import (
	_ "embed"
	"net/http"

	"github.com/labstack/echo/v4"
)

// openAPI is the reference of the routes. The tests hold every request and answer to it.
//
//go:embed openapi.json
var openAPI []byte

func sendOpenAPI(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "no-cache")
	return c.JSONBlob(http.StatusOK, openAPI)
}
