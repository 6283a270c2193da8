package api_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// A reference is openapi.json, ready to judge requests and answers.
type reference struct {
	*openapi3.T
	operations map[string]*routers.Route // by "GET /v1/maps/{key}"
	mux        *http.ServeMux
	succeeded  sync.Map // the routes that have given a valid success
}

var spec = loadReference()

func loadReference() *reference {
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.json")
	if err != nil {
		panic(err)
	}
	// The document leaves answers open to what later versions add, but this version must list all that it sends.
	for schema := range answerSchemas(doc) {
		if schema.Type.Is("object") && len(schema.Properties) > 0 {
			schema.AdditionalProperties.Has = new(false)
		}
	}
	ref := &reference{T: doc, operations: map[string]*routers.Route{}, mux: http.NewServeMux()}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route := &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: operation}
			ref.operations[method+" "+path] = route
			pattern := strings.Replace(path, "{file}", "{file...}", 1)
			pattern = strings.Replace(pattern, "{collection}/{key}", "{collection}/{key...}", 1)
			if path == "/" {
				pattern = "/{$}"
			}
			ref.mux.HandleFunc(method+" "+pattern, func(w http.ResponseWriter, _ *http.Request) { w.(*match).route = route })
		}
	}
	return ref
}

// A match stands in for the answer, so that a ServeMux can find an operation.
type match struct {
	http.ResponseWriter
	route *routers.Route
}

// An exchange is a request and as much of its answer as the test has read.
type exchange struct {
	request  *http.Request
	sent     []byte
	status   int
	header   http.Header
	received []byte
	whole    bool
}

// check holds every answer to the reference, and every request that the server accepted.
func (ref *reference) check(x exchange) error {
	request, found := x.request.Clone(context.Background()), match{ResponseWriter: httptest.NewRecorder()}
	ref.mux.ServeHTTP(&found, request)
	if found.route == nil {
		return ref.checkStray(x)
	}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: found.route, PathParams: map[string]string{}}
	if x.status >= 400 {
		return ref.checkAnswer(input, x)
	}
	err := errors.Join(checkRequest(input, x), ref.checkAnswer(input, x))
	if err == nil && request.Method != http.MethodHead {
		ref.succeeded.Store(found.route, true)
	}
	return err
}

// checkStray judges the answer to a request that is of no operation.
func (ref *reference) checkStray(x exchange) error {
	switch {
	case x.request.Method == http.MethodOptions:
		return nil
	case x.status < 400:
		return errors.New("the route is not listed")
	case !x.whole || x.header.Get("Content-Type") != "application/problem+json":
		return nil
	}
	return ref.checkJSON("Problem", x.received)
}

// unlistedOnPurpose is the header by which a test says that it knows a parameter to be ignored.
const unlistedOnPurpose = "Test-Unlisted"

func checkRequest(input *openapi3filter.RequestValidationInput, x exchange) error {
	request, operation := input.Request, input.Route.Operation
	for _, parameter := range operation.Parameters {
		if name := parameter.Value.Name; parameter.Value.In == openapi3.ParameterInPath {
			input.PathParams[name] = request.PathValue(name)
		}
	}
	for name := range request.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil && request.Header.Get(unlistedOnPurpose) == "" {
			return fmt.Errorf("the parameter %q is not listed", name)
		}
	}
	if operation.RequestBody != nil {
		for listed := range operation.RequestBody.Value.Content { // the server takes no notice of the header
			request.Header.Set("Content-Type", listed)
		}
	}
	body := bytes.TrimSpace(x.sent)
	if operation.OperationID == "runCommands" {
		body = withoutRefused(body, x.received)
	}
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	input.Options = &openapi3filter.Options{
		SkipSettingDefaults:               true,
		RejectWhenRequestBodyNotSpecified: string(body) != "{}",
		AuthenticationFunc: func(context.Context, *openapi3filter.AuthenticationInput) error {
			if request.Header.Get("Authorization") == "" {
				return errors.New("it has no token")
			}
			return nil
		},
	}
	return openapi3filter.ValidateRequest(context.Background(), input)
}

// withoutRefused leaves of a list of commands those that were accepted, for the answer is 200 whatever the others hold.
func withoutRefused(sent, received []byte) []byte {
	var body map[string]json.RawMessage
	var commands []json.RawMessage
	var answer struct{ Results []struct{ Code string } }
	if json.Unmarshal(sent, &body) != nil || json.Unmarshal(body["commands"], &commands) != nil || json.Unmarshal(received, &answer) != nil {
		return sent
	}
	for i, result := range slices.Backward(answer.Results) {
		if result.Code != "" {
			commands = slices.Delete(commands, i, i+1)
		}
	}
	body["commands"], _ = json.Marshal(commands) // all was JSON before
	sent, _ = json.Marshal(body)
	return sent
}

func (ref *reference) checkAnswer(input *openapi3filter.RequestValidationInput, x exchange) error {
	listed := input.Route.Operation.Responses.Status(x.status)
	if listed == nil {
		return errors.New("the status is not listed")
	}
	kind, _, _ := mime.ParseMediaType(x.header.Get("Content-Type"))
	content := listed.Value.Content[kind]
	if content == nil && len(listed.Value.Content) > 0 {
		return fmt.Errorf("the type %q is not listed", kind)
	}
	err := openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: x.status, Header: x.header, Body: io.NopCloser(bytes.NewReader(x.received)),
		Options: &openapi3filter.Options{ExcludeResponseBody: !x.whole || !strings.HasSuffix(kind, "json")},
	})
	switch kind {
	case "application/jsonl":
		return errors.Join(err, ref.checkLines(content.Extensions["x-lines"].([]any), x.received))
	case "text/event-stream":
		return errors.Join(err, ref.checkEvents(content.Extensions["x-events"].(map[string]any), x.received))
	}
	return err
}

// wholePieces drops what follows the last separator, which the test may not have read to its end.
func wholePieces(text []byte, separator string) []string {
	pieces := strings.Split(string(text), separator)
	return pieces[:len(pieces)-1]
}

func (ref *reference) checkLines(schemas []any, text []byte) error {
	for i, line := range wholePieces(text, "\n") {
		if err := ref.checkJSON(schemas[min(i, len(schemas)-1)].(string), []byte(line)); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

func (ref *reference) checkEvents(schemas map[string]any, text []byte) error {
	for _, event := range wholePieces(text, "\n\n") {
		fields := map[string]string{}
		for line := range strings.SplitSeq(event, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			fields[name] = value
		}
		if fields["data"] == "" {
			continue
		}
		schema, listed := schemas[cmp.Or(fields["event"], "message")].(string)
		if !listed {
			return fmt.Errorf("the event %q is not listed", fields["event"])
		}
		if err := ref.checkJSON(schema, []byte(fields["data"])); err != nil {
			return fmt.Errorf("%.200s: %w", event, err)
		}
	}
	return nil
}

func (ref *reference) checkJSON(schema string, text []byte) error {
	return ref.Components.Schemas[schema].Value.VisitJSON(parseLoosely(string(text)))
}
