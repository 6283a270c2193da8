package render

import (
	"strconv"

	"example.com/cadastre/eventlog/world"
)

// Record appends the view of a game's record, with or without its ACL.
func Record(b []byte, record *world.GameRecord, withACL bool) []byte {
	b = appendString(append(b, `{"collection":`...), record.ID.Collection)
	b = appendString(append(b, `,"key":`...), record.ID.Key)
	b = strconv.AppendUint(append(b, `,"version":`...), uint64(record.Version), 10)
	b = appendString(append(b, `,"owner":`...), string(record.Owner))
	if record.Erased {
		b = append(b, `,"erased":true,"data":null`...)
	} else {
		b = append(append(b, `,"data":`...), record.Data.OrEmpty()...)
	}
	if withACL {
		b = appendACL(b, record.ACL)
	}
	return append(b, '}')
}
