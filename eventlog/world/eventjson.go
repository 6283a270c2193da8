package world

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends the record as auditors read it: one object with the
// event's fields, its text and salt, and its leaf. The event is r.Open's.
func (r Record) AppendJSON(buf []byte, e *Event) ([]byte, error) {
	// Every event has the first and the last members, and reflection would double an audit's work on them.
	buf = strconv.AppendUint(append(buf, `{"seq":`...), uint64(e.Seq), 10)
	buf = e.Time.appendText(append(buf, `,"time":"`...))
	buf = append(append(buf, `","type":"`...), e.Change.Type()...)
	buf, err := jsontext.AppendQuote(append(buf, `","actor":`...), e.Actor.String())
	if err == nil && e.Batch != "" {
		buf, err = jsontext.AppendQuote(append(buf, `,"batch":`...), e.Batch)
	}
	var typed any = &e.Text
	if e.Erased {
		typed = erasedText(e.Change)
	}
	for _, part := range []any{e.Change, typed} {
		if err == nil {
			buf, err = appendMembers(buf, part)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("writing event %d: %w", e.Seq, err)
	}
	if salt := r.Text[:min(len(r.Text), saltBytes)]; salt != "" {
		buf = append(base64.StdEncoding.AppendEncode(append(buf, `,"salt":"`...), []byte(salt)), '"')
	}
	return append(base64.StdEncoding.AppendEncode(append(buf, `,"leaf":"`...), []byte(r.Leaf)), `"}`...), nil
}

// appendMembers appends those of an object, each after a comma.
func appendMembers(buf []byte, object any) ([]byte, error) {
	out := bytes.NewBuffer(buf)
	if err := json.MarshalWrite(out, object); err != nil || out.Len() == len(buf)+len("{}") {
		return buf, err
	}
	out.Bytes()[len(buf)] = ','
	return out.Bytes()[:out.Len()-1], nil
}

// erasedText returns the members that stand for an event's text once it is erased.
// An event whose text is not a city's says what they are, in a method of this name.
func erasedText(change Change) JSON {
	if own, has := change.(interface{ erasedText() JSON }); has {
		return own.erasedText()
	}
	return `{"name":null,"data":null,"private":null,"erased":true}`
}

var unchecked = jsontext.AllowDuplicateNames(true)

// RecordOfJSON takes the leaf, the salt and the text out of what AppendJSON
// wrote. It checks nothing else: Open the record, and compare its JSON.
func RecordOfJSON(object []byte) (Record, error) {
	var shown struct {
		Text
		Salt []byte `json:"salt"`
		Leaf []byte `json:"leaf"`
	}
	if err := json.Unmarshal(object, &shown, unchecked); err != nil {
		return Record{}, explain(err)
	}
	record := Record{Leaf: string(shown.Leaf)}
	if len(shown.Salt) > 0 {
		record.Text = string(Encode(shown.Salt, &shown.Text))
	}
	return record, nil
}
