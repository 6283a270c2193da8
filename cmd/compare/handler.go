package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
)

// A placement is what a store must record. Each store refuses a taken spot, and
// otherwise keeps the city, lists it under its owner, adds it to a history, and
// can give the counts of its three maps, all in one step that is synced to disk.
type placement struct {
	key, country, region string
	owner, name          string
	data                 json.RawMessage
}

var errSpotTaken = errors.New("the spot is taken")

// A store is a peer behind the front.
type store interface {
	place(context.Context, placement) (seq int64, err error)
	cities(context.Context) (int, error)
}

// A handler is the thin Echo server before each peer. With no store it is bare
// Echo: it decodes the request and answers. It verifies no token, which spares
// the peers a cost that Cadastre pays.
type handler struct {
	store store
	maps  mapBytes
}

// mapBytes are the answers to reads, by level of the map.
type mapBytes [4][]byte

type answer struct {
	Seq int64  `json:"seq"`
	Key string `json:"key,omitempty"`
}

func (h *handler) routes() http.Handler {
	routes := echo.New()
	routes.POST("/v1/maps/:key", h.place)
	routes.POST("/v1/stats", h.report)
	routes.GET("/v1/maps/:key", h.read)
	routes.GET("/v1/socket", h.socket)
	routes.GET("/cities", h.count)
	return routes
}

func (h *handler) place(c echo.Context) error {
	var body struct {
		Name string          `json:"name"`
		Data json.RawMessage `json:"data"`
	}
	if err := json.NewDecoder(c.Request().Body).Decode(&body); err != nil {
		return echo.ErrBadRequest
	}
	key := c.Param("key")
	if h.store == nil {
		return c.JSON(http.StatusCreated, answer{1, key})
	}
	if strings.Count(key, "_") != 3 {
		return echo.ErrBadRequest
	}
	// The end of the token stands for its player, at about the length of an id.
	token := c.Request().Header.Get("Authorization")
	p := placement{key: key, country: parent(key), region: parent(parent(key)), owner: token[max(0, len(token)-8):], name: body.Name, data: body.Data}
	// A client that hangs up must not cancel the write: the drivers would drop their connections.
	seq, err := h.store.place(context.WithoutCancel(c.Request().Context()), p)
	if errors.Is(err, errSpotTaken) {
		return echo.ErrConflict
	} else if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, answer{seq, key})
}

func parent(key string) string { return key[:strings.LastIndexByte(key, '_')] }

func (h *handler) report(c echo.Context) error {
	var body struct {
		Client string           `json:"client"`
		N      int64            `json:"n"`
		Deltas map[string]int64 `json:"deltas"`
	}
	if err := json.NewDecoder(c.Request().Body).Decode(&body); err != nil {
		return echo.ErrBadRequest
	}
	return c.JSON(http.StatusOK, answer{Seq: body.N})
}

func (h *handler) read(c echo.Context) error {
	body := h.maps[min(strings.Count(c.Param("key"), "_"), len(h.maps)-1)]
	// Without a length, net/http would send a large map in chunks, which is slower.
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(body)))
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, body)
}

func (h *handler) count(c echo.Context) (err error) {
	cities := 0
	if h.store != nil {
		if cities, err = h.store.cities(c.Request().Context()); err != nil {
			return err
		}
	}
	return c.String(http.StatusOK, strconv.Itoa(cities))
}
