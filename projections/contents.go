package projections

import (
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Content returns that of the city or the record which a script read. Other things have none.
//
// Deprecated: It is only for the node's rules. Use [State.City] or [State.GameRecord].
func (s *State) Content(read world.Read) (content world.Content, exists bool) {
	switch read.Kind {
	case world.ReadCity:
		city := s.City(read.City.Spot())
		return world.Content{Owner: city.Owner, Name: city.Name, Data: city.Data, Private: city.Private, ACL: city.ACL}, city.Exists()
	case world.ReadRecord:
		record := s.GameRecord(recordOfRead(read))
		return world.Content{Owner: record.Owner, Data: record.Data, ACL: record.ACL}, record.Exists()
	}
	return content, false
}

// Assume gives a city or a record other content, with no event, in a fork that is never merged.
// It leaves the version and all other rows as they are. So it does nothing, and
// returns false, unless the thing exists and has the content's owner.
//
// Deprecated: It is only for the node's scripts.
func (s *State) Assume(read world.Read, content world.Content) bool {
	switch read.Kind {
	case world.ReadCity:
		if city := s.City(read.City.Spot()); city.Exists() && city.Owner == content.Owner {
			city.Name, city.Data, city.Private, city.ACL = content.Name, content.Data, content.Private, content.ACL
			s.rows.Put(cityKey(city.Spot), string(world.Encode(rows.New(), &city)))
			return true
		}
	case world.ReadRecord:
		if record := s.GameRecord(recordOfRead(read)); record.Exists() && record.Owner == content.Owner {
			record.Data, record.ACL = content.Data, content.ACL
			s.rows.Put(recordPrefix+recordPath(record.ID), string(world.Encode(rows.New(), &record)))
			return true
		}
	}
	return false
}

func recordOfRead(read world.Read) world.RecordID {
	collection, key, _ := strings.Cut(read.ID, "/")
	return world.RecordID{Collection: collection, Key: key}
}
