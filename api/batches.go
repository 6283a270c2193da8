package api

import (
	"bytes"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// The values of callable_by.
const (
	byServer  = "server"
	byPlayers = "players"
)

// maxTrialBytes has room for the largest source, escaped, and the largest arguments.
const maxTrialBytes = 4 * maxBodyBytes

func (s *Server) routeBatches() {
	s.route(get, "/v1/batches", staff, s.listBatches)
	s.route(get, "/v1/batches/:name", staff, s.readBatch)
	s.route(put, "/v1/batches/:name", admins, s.storeBatch)
	s.route(post, "/v1/batches/:name", writers, s.callBatch)
	s.route(post, "/v1/batches/:name/try", admins, s.tryBatch)
}

type batchView struct {
	Name       string    `json:"name"`
	Version    world.Seq `json:"version"`
	Hash       string    `json:"hash"`
	CallableBy string    `json:"callable_by"`
	Source     string    `json:"source,omitzero"`
}

func viewOfBatch(batch projections.Batch) batchView {
	view := batchView{Name: batch.Name, Version: batch.Version, Hash: batch.Hash, CallableBy: byServer}
	if batch.ForPlayers {
		view.CallableBy = byPlayers
	}
	return view
}

// listBatches lists all of them, unless the caller sets a limit.
func (s *Server) listBatches(c *call) error {
	limit, err := c.number("limit", math.MaxInt64, 1, maxPageLength)
	if err != nil {
		return err
	}
	return c.view(func(v *projections.View) (any, error) {
		var page struct {
			Batches []batchView `json:"batches"`
			Next    string      `json:"next,omitzero"`
		}
		for batch := range v.Batches() {
			if batch.Name <= c.query("after") {
				continue
			}
			if int64(len(page.Batches)) == limit {
				page.Next = page.Batches[limit-1].Name
				break
			}
			page.Batches = append(page.Batches, viewOfBatch(batch))
		}
		return page, nil
	})
}

func (s *Server) readBatch(c *call) error {
	return c.versionedView(func(v *projections.View) (any, world.Seq, error) {
		batch := v.Batch(c.param("name"))
		if batch.Version == 0 {
			return nil, 0, world.Reject(world.NotFound, "there is no batch %.64q", batch.Name)
		}
		view := viewOfBatch(batch)
		view.Source = batch.Source
		return view, batch.Version, nil
	})
}

func (s *Server) storeBatch(c *call) error {
	by := c.query("callable_by")
	if by != "" && by != byServer && by != byPlayers {
		return world.Reject(world.Invalid, "callable_by is %.40q; it may be %s or %s", by, byServer, byPlayers)
	}
	if err := c.read(maxBodyBytes); err != nil {
		return err
	}
	if !utf8.Valid(c.body) {
		return world.Reject(world.Invalid, "the script is not UTF-8; save it in that encoding")
	}
	script := world.Script{Name: c.param("name"), ForPlayers: by == byPlayers, Source: withoutMark(string(c.body))}
	return s.writeOnCondition(c, &world.StoreBatch{Script: script})
}

// withoutMark drops the byte order mark that editors on Windows put first, and Starlark does not take.
func withoutMark(source string) string { return strings.TrimPrefix(source, "\uFEFF") }

func (s *Server) callBatch(c *call) error {
	command := &world.Call{Name: c.param("name"), Player: world.PlayerID(c.query("player")), Args: "{}"}
	err := c.read(maxBodyBytes)
	if err == nil && len(bytes.TrimSpace(c.body)) > 0 {
		command.Args, err = world.ParseJSON(c.body)
	}
	if err != nil {
		return err
	}
	result, err := s.submit(c, command)
	if err != nil {
		return err
	}
	answer := strconv.AppendUint(append(make([]byte, 0, 48+len(result.Value)), `{"seq":`...), uint64(result.Seq), 10)
	if result.Value != "" { // a repeat has none once it has been erased
		answer = append(append(answer, `,"result":`...), result.Value...)
	}
	return c.send(http.StatusOK, jsonType, append(answer, '}'))
}

type trialView struct {
	Seq       world.Seq       `json:"seq"`
	Result    world.JSON      `json:"result,omitzero"`
	Events    []world.JSON    `json:"events"`
	Printed   string          `json:"printed,omitzero"`
	Rejection *trialRejection `json:"rejection,omitzero"`
}

type trialRejection struct {
	Code      world.Code `json:"code"`
	Detail    string     `json:"detail"`
	Traceback string     `json:"traceback,omitzero"`
}

func (s *Server) tryBatch(c *call) error {
	var body struct {
		Source string         `json:"source"`
		Args   world.JSON     `json:"args"`
		Player world.PlayerID `json:"player"`
	}
	err := c.read(maxTrialBytes)
	if err == nil && len(c.body) > 0 {
		err = world.Unmarshal(c.body, &body)
	}
	if err != nil {
		return err
	}
	if max(len(body.Source), len(body.Args)) > maxBodyBytes {
		return world.Reject(world.TooLarge, "source and args may each take %d KiB", maxBodyBytes>>10)
	}
	call := world.Call{Name: c.param("name"), Player: body.Player, Args: body.Args}
	trial, err := s.node.TryBatch(c.context(), c.actor, call, withoutMark(body.Source))
	if err != nil {
		return err
	}

	view := trialView{Seq: trial.Seq, Result: trial.Result, Printed: trial.Printed}
	if refusal := trial.Rejection; refusal != nil {
		view.Rejection = &trialRejection{refusal.Code, refusal.Detail, trial.Traceback}
	}
	for _, event := range trial.Events {
		text, err := world.Record{}.AppendJSON(nil, &event)
		if err != nil {
			return err
		}
		shown, err := world.ParseJSON(text)
		if err != nil {
			return err
		}
		// It has no place in the log.
		view.Events = append(view.Events, shown.Patch(`{"leaf":null,"seq":null}`))
	}
	c.setSeq(trial.Seq)
	return c.json(http.StatusOK, view)
}
