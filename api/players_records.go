package api

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var _ = addRoute(get, "/v1/players/:id/records", tokenHolders,
	listRead.honouring(paging).advising("collection", "list that collection with owner"), listPlayersRecords)

// listPlayersRecords includes collections that the settings no longer declare, as an export and an erasure do.
func listPlayersRecords(c *call) (answer, error) {
	id, badPlayer := c.ownOrAnyPlayer("records")
	limit, badLimit := c.pageLength()
	after, badAfter := parseRecordCursor(c.query("after"))
	if err := cmp.Or(badPlayer, badLimit, badAfter); err != nil {
		return answer{}, err
	}
	return c.view(func(v *projections.View) (any, error) {
		var page struct {
			Records []jsontext.Value `json:"records"`
			Next    string           `json:"next,omitzero"`
		}
		last, size := after, 0
		for record := range v.GameRecordsOf(id, after) {
			if int64(len(page.Records)) == limit || size >= maxRecordPageBytes {
				page.Next = last.Collection + "/" + last.Key
				break
			}
			shown := projections.AppendGameRecord(nil, &record, true)
			page.Records, last, size = append(page.Records, shown), record.ID, size+len(shown)
		}
		return page, nil
	})
}

func parseRecordCursor(cursor string) (id world.RecordID, err error) {
	id.Collection, id.Key, _ = strings.Cut(cursor, "/")
	if cursor != "" && id.Check() != nil {
		return id, world.Reject(world.Invalid, "after is %.40q; it must be the next of an earlier page", cursor)
	}
	return id, nil
}
