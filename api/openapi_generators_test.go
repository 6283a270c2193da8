package api_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// These tests hold the document to what generators of clients need, and run without one.

type schemaSet map[*openapi3.Schema]bool

// add takes in a schema and all that it holds.
func (set schemaSet) add(ref *openapi3.SchemaRef) {
	if ref == nil || set[ref.Value] {
		return
	}
	schema := ref.Value
	set[schema] = true
	for _, member := range schema.Properties {
		set.add(member)
	}
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, openapi3.SchemaRefs{schema.Items, schema.AdditionalProperties.Schema}) {
		set.add(part)
	}
}

func answerSchemas(doc *openapi3.T) schemaSet {
	set := schemaSet{}
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					set.add(content.Schema)
					lines, _ := content.Extensions["x-lines"].([]any)
					events, _ := content.Extensions["x-events"].(map[string]any)
					for _, name := range lines {
						set.add(doc.Components.Schemas[name.(string)])
					}
					for _, name := range events {
						set.add(doc.Components.Schemas[name.(string)])
					}
				}
			}
		}
	}
	return set
}

func loadAsServed(t *testing.T) *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestAnswersAreOpenToAddedMembers(t *testing.T) {
	t.Parallel()
	for schema := range answerSchemas(loadAsServed(t)) {
		if open := schema.AdditionalProperties.Has; open != nil && !*open {
			t.Errorf("the answer with the members %v is closed", schema.Required)
		}
	}
}

func TestAGeneratedClientLeavesOutWhatIsNotSet(t *testing.T) {
	t.Parallel()
	requests := schemaSet{}
	for _, item := range loadAsServed(t).Paths.Map() {
		for _, operation := range item.Operations() {
			if operation.RequestBody != nil {
				for _, content := range operation.RequestBody.Value.Content {
					requests.add(content.Schema)
				}
			}
		}
	}
	for schema := range requests {
		for name, member := range schema.Properties {
			if member.Value.Nullable && !slices.Contains(schema.Required, name) && member.Value.Extensions["x-omitempty"] != true {
				t.Errorf("%q may be null or absent, and lacks x-omitempty", name)
			}
		}
	}
}

// A generator makes a type of each component, in one name space.
func TestNoTwoComponentsShareAName(t *testing.T) {
	t.Parallel()
	components, taken := loadAsServed(t).Components, map[string]bool{}
	take := func(name string) {
		if taken[strings.ToLower(name)] {
			t.Errorf("two components are called %s", name)
		}
		taken[strings.ToLower(name)] = true
	}
	for name := range components.Schemas {
		take(name)
	}
	for name := range components.Parameters {
		take(name)
	}
	for name := range components.Responses {
		take(name)
	}
}
