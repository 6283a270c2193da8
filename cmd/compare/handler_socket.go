package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"github.com/labstack/echo/v4"
)

// socket is as thin as the HTTP handler: it decodes each placement, passes it to the store in a
// goroutine of its own, and answers. Unlike Cadastre it checks no token and keeps no order.
func (h *handler) socket(c echo.Context) error {
	conn, err := websocket.Accept(c.Response(), c.Request(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		_, text, err := conn.Read(context.Background())
		if err != nil {
			return nil //nolint:nilerr // The generator has hung up.
		}
		go func() {
			encoded, _ := json.Marshal(h.placeByMessage(text))                   // Cannot fail: it holds numbers and text.
			_ = conn.Write(context.Background(), websocket.MessageText, encoded) // The next read fails too.
		}()
	}
}

type socketAnswer struct {
	ID     int    `json:"id"`
	Status int    `json:"status"`
	Body   answer `json:"body"`
}

func (h *handler) placeByMessage(text []byte) socketAnswer {
	var m struct {
		ID   int    `json:"id"`
		Path string `json:"path"`
		Body struct {
			Name  string          `json:"name"`
			Owner string          `json:"owner"`
			Data  json.RawMessage `json:"data"`
		} `json:"body"`
	}
	err := json.Unmarshal(text, &m)
	key := strings.TrimPrefix(m.Path, mapsPath)
	if err != nil || strings.Count(key, "_") != 3 || h.store == nil {
		return socketAnswer{ID: m.ID, Status: http.StatusBadRequest}
	}
	p := placement{key: key, country: parent(key), region: parent(parent(key)), owner: m.Body.Owner, name: m.Body.Name, data: m.Body.Data}
	seq, err := h.store.place(context.Background(), p)
	if errors.Is(err, errSpotTaken) {
		return socketAnswer{ID: m.ID, Status: http.StatusConflict}
	} else if err != nil {
		return socketAnswer{ID: m.ID, Status: http.StatusInternalServerError}
	}
	return socketAnswer{m.ID, http.StatusCreated, answer{seq, key}}
}
