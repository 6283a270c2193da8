package world

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
)

// AppendJSON appends the record as auditors read it: one object with the
// event's fields, its text and salt, and its leaf. The event is r.Open's.
func (r Record) AppendJSON(buf []byte, e *Event) ([]byte, error) {
	head := struct {
		Seq   Seq    `json:"seq"`
		Time  Time   `json:"time"`
		Type  string `json:"type"`
		Actor Actor  `json:"actor"`
		Batch string `json:"batch,omitzero"`
	}{e.Seq, e.Time, e.Change.Type(), e.Actor, e.Batch}
	var typed any = &e.Text
	if e.Erased {
		typed = erasedText(e.Change)
	}
	proof := recordProof{[]byte(r.Text[:min(len(r.Text), saltBytes)]), []byte(r.Leaf)}

	// Each part is an object; its braces give way to commas.
	out := bytes.NewBuffer(buf)
	for i, part := range []any{&head, e.Change, typed, &proof} {
		start := out.Len()
		if err := json.MarshalWrite(out, part); err != nil {
			return nil, fmt.Errorf("writing event %d: %w", e.Seq, err)
		}
		if i > 0 {
			out.Bytes()[start] = ','
		}
		if out.Truncate(out.Len() - 1); out.Len() == start+1 {
			out.Truncate(start)
		}
	}
	return append(out.Bytes(), '}'), nil
}

type recordProof struct {
	Salt []byte `json:"salt,omitempty"`
	Leaf []byte `json:"leaf"`
}

func erasedText(change Change) JSON {
	switch change.(type) {
	case *BatchRan:
		return `{"args":null,"result":null,"erased":true}`
	case *TimerSet:
		return `{"args":null,"erased":true}`
	default:
		return `{"name":null,"data":null,"private":null,"erased":true}`
	}
}

// RecordOfJSON takes the leaf, the salt and the text out of what AppendJSON
// wrote. It checks nothing else: Open the record, and compare its JSON.
func RecordOfJSON(object []byte) (Record, error) {
	var shown struct {
		Text
		Salt []byte `json:"salt"`
		Leaf []byte `json:"leaf"`
	}
	if err := json.Unmarshal(object, &shown); err != nil {
		return Record{}, explain(err)
	}
	record := Record{Leaf: string(shown.Leaf)}
	if len(shown.Salt) > 0 {
		record.Text = string(Encode(shown.Salt, &shown.Text))
	}
	return record, nil
}
