package folder

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// Settings are a game's settings.json.
type Settings struct {
	Patch      world.JSON // absent if there is no such file
	file, text string
}

func parseSettings(file, text string) (Settings, error) {
	s := Settings{file: file, text: text}
	_, err := jsontext.AppendFormat(nil, []byte(text))
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is && strings.TrimSpace(text) != "" {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return s, fmt.Errorf("%s: %q is set a second time", s.position(int(syntax.ByteOffset)), syntax.JSONPointer.LastToken())
		}
		return s, fmt.Errorf("%s: %w; settings are plain JSON, with no comments and no comma after the last item", s.position(int(syntax.ByteOffset)), syntax.Err)
	}
	if s.Patch, err = world.ParseJSON([]byte(text)); err != nil || s.Patch[0] != '{' {
		return s, fmt.Errorf(`%s: this must be one JSON object, such as {"player_writes": []}`, s.position(0))
	}
	return s, nil
}

func (s Settings) position(offset int) string {
	before := s.text[:min(offset, len(s.text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("%s:%d:%d", s.file, 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(line))
}

// blame puts the place of the member at fault before a node's reason for refusing
// the settings. The node had the settings current. A reason is prose, so blame
// looks for the innermost member that has the same fault when it is applied alone.
func (s Settings) blame(current *world.Settings, reason string) error {
	faultOf := func(patch string) string {
		_, err := current.Patch(world.JSON(patch))
		return fmt.Sprint(err)
	}
	members, fault := s.members(), faultOf(s.text)
	var guilty member
	if fault != faultOf("{}") {
		for _, m := range members {
			if (guilty.end == 0 || m.end <= guilty.end) && faultOf(m.alone) == fault {
				guilty = m
			}
		}
	}
	if guilty.end == 0 { // The fault may be this world's alone, such as a new grid under its cities.
		for _, m := range members {
			if len(m.name) > len(guilty.name) && strings.Contains(reason, m.name) {
				guilty = m
			}
		}
	}
	return fmt.Errorf("%s: %s", s.position(guilty.start), reason)
}

// A member is one of any object in the settings.
type member struct {
	name       string
	start, end int    // in the file's text
	alone      string // the settings with no other member than it and those around it
}

// members returns them in the order of the file, which is known to hold an object.
func (s Settings) members() []member { return membersOf([]byte(s.text), 0, "", "") }

// membersOf lists those of a value that lies at the given offset, and between the given texts.
func membersOf(value jsontext.Value, offset int, before, after string) (members []member) {
	if value.Kind() != '{' {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	for _, _ = decoder.ReadToken(); decoder.PeekKind() == '"'; {
		quoted, _ := decoder.ReadValue()
		m := member{name: strings.Trim(string(quoted), `"`), start: offset + int(decoder.InputOffset()) - len(quoted)}
		opening, closing := before+"{"+string(quoted)+":", "}"+after
		inner, _ := decoder.ReadValue()
		m.end, m.alone = offset+int(decoder.InputOffset()), opening+string(inner)+closing
		members = append(append(members, m), membersOf(inner, m.end-len(inner), opening, closing)...)
	}
	return members
}
