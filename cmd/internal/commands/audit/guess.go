package audit

import (
	"bytes"
	"encoding/base64"

	"example.com/cadastre/eventlog/world"
)

// guessRecord takes the record out of a line as an export writes it, without
// parsing the line. It knows the text of cities and records, which is most text.
// A guess counts only if it gives the same line again, so a wrong one only costs time.
func guessRecord(line []byte) (record world.Record) {
	rest, leaf := cutLast(bytes.TrimSuffix(line, []byte(`"}`)), `,"leaf":"`)
	decoded, _ := base64.StdEncoding.AppendDecode(make([]byte, 0, 512), leaf)
	record.Leaf = string(decoded)
	rest, salt := cutLast(bytes.TrimSuffix(rest, []byte(`"`)), `,"salt":"`)
	if salt == nil {
		return record
	}
	rest, private, _ := bytes.Cut(rest, []byte(`,"private":`))
	rest, data, _ := bytes.Cut(rest, []byte(`,"data":`))
	_, name, _ := bytes.Cut(rest, []byte(`,"name":"`))
	text := world.Text{Name: string(bytes.TrimSuffix(name, []byte(`"`))), Data: world.JSON(data), Private: world.JSON(private)}
	decoded, _ = base64.StdEncoding.AppendDecode(make([]byte, 0, 32+len(name)+len(data)+len(private)), salt)
	record.Text = string(world.Encode(decoded, &text))
	return record
}

// cutLast returns no after if there is no such mark.
func cutLast(text []byte, mark string) (before, after []byte) {
	at := bytes.LastIndex(text, []byte(mark))
	if at < 0 {
		return text, nil
	}
	return text[:at], text[at+len(mark):]
}
