package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
)

// A Record is a JSON object that a game keeps under a key in a collection.
type Record struct {
	Collection string `json:"collection"`
	Key        string `json:"key"`
	// Version is the sequence number of the last event that changed the record.
	Version uint64          `json:"version"`
	Owner   string          `json:"owner"` // empty for none
	Data    json.RawMessage `json:"data,omitzero"`
	// ACL is nil unless the caller owns the record, is named by the ACL, or is staff.
	ACL *ACL `json:"acl,omitzero"`
	// Erased means that the data of a past record is gone.
	Erased bool `json:"erased,omitzero"`
	// ETag, for [IfMatch], is set by [Client.Record].
	ETag string `json:"-"`
}

// A Put gives a record its whole data. The owner and the ACL stay unless it names them.
type Put struct {
	Data any // a value that encodes as a JSON object
	// Owner may be named by a server or an admin, and new("") leaves the record
	// with none. A player's new record is their own.
	Owner *string
	ACL   *ACL
}

type putBody struct {
	Data  any      `json:"data"`
	Owner **string `json:"owner,omitzero"` // absent, null or an id
	ACL   *ACL     `json:"acl,omitzero"`
}

func (p Put) body() putBody {
	body := putBody{Data: p.Data, ACL: p.ACL}
	if p.Owner != nil {
		body.Owner = new(transferTo(*p.Owner).Owner)
	}
	return body
}

type patchBody struct {
	Data any `json:"data,omitzero"`
}

// A RecordFilter picks the records of a collection that meet all of its conditions.
type RecordFilter struct {
	Prefix  string // of their keys
	Owner   string
	Reverse bool   // from the highest key down
	After   string // the key past which to start
	Limit   int    // the most to yield; 0 is no limit
}

// maxPageLength is the most items that a node puts on one page.
const maxPageLength = 1000

func recordRoute(collection, key string) string { return route("/v1/records/%s/%s", collection, key) }

// Record reads one record. One that the caller may not read gives [ErrNotFound], as if there were none.
func (c *Client) Record(ctx context.Context, collection, key string, options ...CallOption) (Record, error) {
	record, header, err := callWithHeader[Record](ctx, c, newRead(recordRoute(collection, key), nil, options...))
	record.ETag = header.Get("ETag")
	return record, err
}

// Records yields records in the order of their keys' bytes, page by page. Each page is of one
// moment. Unless anyone may read the collection, a player gets only their own. An error ends it.
func (c *Client) Records(ctx context.Context, collection string, filter RecordFilter, options ...CallOption) iter.Seq2[Record, error] {
	query := queryOf(map[string]string{"prefix": filter.Prefix, "owner": filter.Owner, "after": filter.After})
	if filter.Reverse {
		query.Set("reverse", "true")
	}
	return itemsOf[recordsPage](ctx, c, listing{route("/v1/records/%s", collection), query, filter.Limit, options})
}

// RecordsOf yields a player's records in all collections, page by page. It is for that player and staff. An error ends it.
func (c *Client) RecordsOf(ctx context.Context, player string, options ...CallOption) iter.Seq2[Record, error] {
	return itemsOf[recordsPage](ctx, c, listing{path: route("/v1/players/%s/records", player), query: url.Values{}, options: options})
}

type recordsPage struct {
	Records []Record
	Next    string
}

func (p recordsPage) Contents() ([]Record, string, error) { return p.Records, p.Next, nil }

// queryOf leaves out the parameters that are empty.
func queryOf(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// PutRecord creates a record, or replaces its data. With [IfAbsent] it only creates.
func (c *Client) PutRecord(ctx context.Context, collection, key string, put Put, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, recordRoute(collection, key), put.body(), options...))
}

// PatchRecord changes a record's data by a value that encodes as a JSON merge patch.
func (c *Client) PatchRecord(ctx context.Context, collection, key string, patch any, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPatch, recordRoute(collection, key), patchBody{patch}, options...))
}

// DeleteRecord removes a record.
func (c *Client) DeleteRecord(ctx context.Context, collection, key string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, recordRoute(collection, key), nil, options...))
}

type recordOperation struct {
	operation
	Collection string `json:"collection"`
}

// PutRecordCommand is [Client.PutRecord] as a command.
func PutRecordCommand(collection, key string, put Put) Command {
	return Command{struct {
		recordOperation
		putBody
	}{recordOperation{operation{"put", key}, collection}, put.body()}}
}

// PatchRecordCommand is [Client.PatchRecord] as a command.
func PatchRecordCommand(collection, key string, patch any) Command {
	return Command{struct {
		recordOperation
		patchBody
	}{recordOperation{operation{"patch", key}, collection}, patchBody{patch}}}
}

// DeleteRecordCommand is [Client.DeleteRecord] as a command.
func DeleteRecordCommand(collection, key string) Command {
	return Command{recordOperation{operation{"delete", key}, collection}}
}
