package api

import (
	"bytes"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// The values of callable_by.
const (
	byServer  = "server"
	byPlayers = "players"
)

func parseCallableBy(by string) (forPlayers bool, err error) {
	if by != "" && by != byServer && by != byPlayers {
		return false, world.Reject(world.Invalid, "callable_by is %.40q; it may be %s or %s", by, byServer, byPlayers)
	}
	return by == byPlayers, nil
}

type batchView struct {
	Name       string     `json:"name"`
	Version    world.Seq  `json:"version"`
	Hash       string     `json:"hash"`
	CallableBy string     `json:"callable_by"`
	ReadOnly   bool       `json:"read_only,omitzero"`
	Source     string     `json:"source,omitzero"`
	Modules    world.JSON `json:"modules,omitzero"`
}

func viewOfBatch(batch projections.Batch) batchView {
	view := batchView{Name: batch.Name, Version: batch.Version, Hash: batch.Hash, CallableBy: byServer, ReadOnly: batch.ReadOnly}
	if batch.ForPlayers {
		view.CallableBy = byPlayers
	}
	return view
}

var _ = addRoute(get, "/v1/batches", staff, listRead.honouring(paging), listBatches)

// listBatches lists all of them, unless the caller sets a limit.
func listBatches(c *call) (answer, error) {
	limit, err := c.number("limit", math.MaxInt64, 1, maxPageLength)
	if err != nil {
		return answer{}, err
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

var _ = addRoute(get, "/v1/batches/:name", staff, singleRead.honouring(preconditions), readBatch)

func readBatch(c *call) (answer, error) {
	return c.versionedView(func(v *projections.View) (any, world.Seq, error) {
		batch := v.Batch(c.param("name"))
		if batch.Version == 0 {
			return nil, 0, world.Reject(world.NotFound, "there is no batch %.64q", batch.Name)
		}
		view := viewOfBatch(batch)
		view.Source, view.Modules = batch.Source, batch.Modules
		return view, batch.Version, nil
	})
}

var _ = addRoute(put, "/v1/batches/:name", admins, keyedWrite.honouring("callable_by read_only "+preconditions), storeBatch)

func storeBatch(c *call) (answer, error) {
	forPlayers, err := parseCallableBy(c.query("callable_by"))
	if err != nil {
		return answer{}, err
	}
	readOnly := c.query("read_only")
	if readOnly != "" && readOnly != "true" && readOnly != "false" {
		return answer{}, world.Reject(world.Invalid, "read_only is %.40q; it may be true or false", readOnly)
	}
	if err := c.readBody(); err != nil {
		return answer{}, err
	}
	if !utf8.Valid(c.body) {
		return answer{}, world.Reject(world.Invalid, "the script is not UTF-8; save it in that encoding")
	}
	script := world.Script{Name: c.param("name"), ForPlayers: forPlayers, ReadOnly: readOnly == "true", Source: withoutByteOrderMark(string(c.body))}
	return c.writeOnCondition(&world.StoreBatch{Script: script})
}

// withoutByteOrderMark drops the byte order mark that editors on Windows put first, and Starlark does not take.
func withoutByteOrderMark(source string) string { return strings.TrimPrefix(source, "\uFEFF") }

var _ = addRoute(del, "/v1/batches/:name", admins, keyedWrite.honouring(preconditions), removeBatch)

func removeBatch(c *call) (answer, error) {
	if err := c.decodeNothing(); err != nil {
		return answer{}, err
	}
	return c.writeOnCondition(&world.RemoveBatch{Name: c.param("name")})
}

var _ = addRoute(post, "/v1/batches/:name", writers, keyedWrite.honouring("player"), callBatch)

func callBatch(c *call) (answer, error) {
	command := &world.Call{Name: c.param("name"), Player: world.PlayerID(c.query("player")), Args: "{}"}
	err := c.readBody()
	if err == nil && len(bytes.TrimSpace(c.body)) > 0 {
		command.Args, err = world.ParseJSON(c.body)
	}
	if err != nil {
		return answer{}, err
	}
	result, err := c.submit(command)
	if err != nil {
		return answer{}, err
	}
	body := strconv.AppendUint(append(make([]byte, 0, 48+len(result.Value)), `{"seq":`...), uint64(result.Seq), 10)
	if result.Value != "" { // a repeat has none once it has been erased
		body = append(append(body, `,"result":`...), result.Value...)
	}
	return bodyAnswer(http.StatusOK, jsonType, append(body, '}')), nil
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

var _ = addRoute(post, "/v1/batches/:name/try", admins, unkeyedWrite.withBodyLimit(maxGameBytes).advising("player", playerInBody), tryBatch)

func tryBatch(c *call) (answer, error) {
	var body struct {
		Source   string            `json:"source"`
		Args     world.JSON        `json:"args"`
		Player   world.PlayerID    `json:"player"`
		Modules  map[string]string `json:"modules"`
		ReadOnly bool              `json:"read_only"`
		Timer    world.TimerID     `json:"timer"`
		Now      string            `json:"now"`
	}
	err := c.readBody()
	if err == nil && len(c.body) > 0 {
		err = world.Unmarshal(c.body, &body)
	}
	if err != nil {
		return answer{}, err
	}
	if max(len(body.Source), len(body.Args)) > maxBodyBytes {
		return answer{}, world.Reject(world.TooLarge, "source and args may each take %d KiB", maxBodyBytes>>10)
	}
	call := world.Call{Name: c.param("name"), Player: body.Player, Args: body.Args}
	options := raftnode.TrialOptions{Source: withoutByteOrderMark(body.Source), Modules: body.Modules, ReadOnly: body.ReadOnly, Timer: body.Timer}
	if options.Now, err = parseTrialTime(body.Now); err != nil {
		return answer{}, err
	}
	trial, err := c.server.node.TryBatchWith(c.ctx, c.actor, call, options)
	if err != nil {
		return answer{}, err
	}
	c.setSeq(trial.Seq)
	return answerTrial(trial)
}

// parseTrialTime leaves room for the longest timer before the year 10000, which no event can show.
func parseTrialTime(text string) (world.Time, error) {
	if text == "" {
		return 0, nil
	}
	now, err := time.Parse(time.RFC3339, text)
	if err != nil || now.Unix() < 1 || now.Year() >= 9000 {
		return 0, world.Reject(world.Invalid, "now is %.40q; it must be a time such as 2030-01-31T12:00:00Z, after 1970 began and before the year 9000", text)
	}
	return world.TimeOf(now), nil
}

func answerTrial(trial raftnode.Trial) (answer, error) {
	view := trialView{Seq: trial.Seq, Result: trial.Result, Printed: trial.Printed}
	if refusal := trial.Rejection; refusal != nil {
		view.Rejection = &trialRejection{refusal.Code, refusal.Detail, trial.Traceback}
	}
	for _, event := range trial.Events {
		text, err := world.Record{}.AppendJSON(nil, &event)
		if err != nil {
			return answer{}, err
		}
		shown, err := world.ParseJSON(text)
		if err != nil {
			return answer{}, err
		}
		// A trial's event is not in the log, so it has no leaf and no seq.
		view.Events = append(view.Events, shown.Patch(`{"leaf":null,"seq":null}`))
	}
	return jsonAnswer(view)
}
