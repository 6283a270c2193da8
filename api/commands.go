package api

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

const maxCommandsBytes = 4 << 20

var _ = addRoute(post, "/v1/commands", servers, keyedWrite.andRefusing("key collection").withBodyLimit(maxCommandsBytes), runCommands)

type listBody struct {
	Commands commandList `json:"commands"`
	Atomic   bool        `json:"atomic"`
}

func runCommands(c *call) (answer, error) {
	if err := c.readBody(); err != nil {
		return answer{}, err
	}
	var body listBody
	if err := unmarshalBody(c.body, &body); err != nil {
		return answer{}, err
	}
	if body.Commands == nil {
		return answer{}, world.Reject(world.Invalid, `"commands" is missing`)
	}
	result, err := c.submit(&world.Group{Atomic: body.Atomic, Commands: body.Commands})
	if err != nil {
		return answer{}, err
	}
	results, err := appendResults(make([]byte, 0, 64+48*len(result.Results)), result)
	if err != nil {
		return answer{}, err
	}
	return bodyAnswer(http.StatusOK, jsonType, results), nil
}

// A commandList holds a refusal in the place of each command that is wrong, so that the others go on.
// The refusal's words are in the fingerprint of a retry, so to change them turns a repeat across an upgrade into key_reused.
type commandList []world.Command

// UnmarshalJSONFrom stops at the first command too many.
func (list *commandList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '[' {
		return world.Reject(world.Invalid, "this must be a list")
	}
	for *list = (commandList{}); decoder.PeekKind() != ']'; {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(*list) == world.MaxCommands {
			return world.Reject(world.TooLarge, "a request holds at most %d commands", world.MaxCommands)
		}
		command, err := parseCommand(item)
		if err != nil {
			command = &world.Refuse{Rejection: *world.AsRejection(err)}
		}
		*list = append(*list, command)
	}
	_, err := decoder.ReadToken()
	return err
}

type operation struct {
	Op string `json:"op"`
}

type cityOperation struct {
	operation
	Key string `json:"key"`
}

type listedReport struct {
	operation
	statsReport
}

type recordOperation struct {
	operation
	Collection string `json:"collection"`
	Key        string `json:"key"`
}

func (o *recordOperation) id() world.RecordID {
	return world.RecordID{Collection: o.Collection, Key: o.Key}
}

func parseCommand(item []byte) (world.Command, error) {
	switch operationOf(item) {
	case "place":
		var body struct {
			cityOperation
			placement
		}
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return body.command(body.Key) })
	case "edit":
		var body struct {
			cityOperation
			cityPatch
		}
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return cityChange(body.command).at(body.Key, nil) })
	case "transfer":
		var body struct {
			cityOperation
			cityTransfer
		}
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return cityChange(body.command).at(body.Key, nil) })
	case "remove":
		var body cityOperation
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return cityChange(removal).at(body.Key, nil) })
	case "stats":
		var body listedReport
		return then(unmarshalItem(item, &body), body.command)
	case "put":
		var body struct {
			recordOperation
			recordPut
		}
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return body.command(body.id()) })
	case "patch":
		var body struct {
			recordOperation
			recordPatch
		}
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return body.command(body.id()) })
	case "delete":
		var body recordOperation
		return then(unmarshalItem(item, &body), func() (world.Command, error) { return recordDeletion(body.id()) })
	}
	if bytes.Contains(item, []byte(`"collection"`)) {
		return nil, world.Reject(world.Invalid, `the "op" of a command on a record is put, patch or delete`)
	}
	return nil, world.Reject(world.Invalid, `a command is an object whose "op" is place, edit, remove, transfer or stats`)
}

// operationOf returns the "op" of an item. If that member comes first, as it mostly does, the rest is not parsed.
func operationOf(item []byte) string {
	if rest, first := bytes.CutPrefix(item, []byte(`{"op":"`)); first {
		if op, _, _ := bytes.Cut(rest, []byte(`"`)); !bytes.ContainsRune(op, '\\') {
			return string(op)
		}
	}
	var head operation
	_ = json.Unmarshal(item, &head) // an op that is no string is none
	return head.Op
}

var itemOptions = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true))

// unmarshalItem is world.Unmarshal, without the check for repeated names, which reading the list has already made.
func unmarshalItem(item []byte, into any) error {
	if json.Unmarshal(item, into, itemOptions) == nil {
		return nil
	}
	return world.Unmarshal(item, into)
}

// then calls next unless there is an error already.
func then(err error, next func() (world.Command, error)) (world.Command, error) {
	if err != nil {
		return nil, err
	}
	return next()
}

func appendResults(b []byte, group world.Result) ([]byte, error) {
	b = appendAck(b, group)
	b = append(b[:len(b)-1], `,"results":[`...)
	for i, result := range group.Results {
		if i > 0 {
			b = append(b, ',')
		}
		if result.Rejection == nil {
			b = appendAck(b, result)
			continue
		}
		refusal, err := json.Marshal(problemOf(result.Rejection), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		b = append(b, refusal...)
	}
	return append(b, "]}"...), nil
}
