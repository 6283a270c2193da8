package drafts

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// methods declares each method of ctx. Its parameters are the fields of the struct
// that its function takes, in their order and by their JSON names. Scripts pass
// arguments by position, so add a field only at the end. A field is optional unless
// it has the tag `ctx:"required"`.
var methods = map[string]method{
	"city":        declare((*Draft).city, scripts.ReturnsCity),
	"map":         declare((*Draft).mapView, scripts.ReturnsAnswer),
	"cities":      declare((*Draft).cities, scripts.ReturnsAnswer),
	"stats":       declare((*Draft).stats, scripts.ReturnsAnswer),
	"clan":        declare((*Draft).clan, scripts.ReturnsAnswer),
	"leaderboard": declare((*Draft).leaderboard, scripts.ReturnsAnswer),
	"can":         declare((*Draft).can, scripts.ReturnsAnswer),
	"record":      declare((*Draft).record, scripts.ReturnsAnswer),
	"records":     declare((*Draft).records, scripts.ReturnsAnswer),
	"reject":      declare((*Draft).reject, scripts.ReturnsNever),

	"place":       declare((*Draft).place, scripts.ReturnsAnswer).writingCities(),
	"edit":        declare((*Draft).edit, scripts.ReturnsNone).writingCities(),
	"remove":      declare((*Draft).remove, scripts.ReturnsNone).writingCities(),
	"transfer":    declare((*Draft).transfer, scripts.ReturnsNone).writingCities(),
	"set_acl":     declare((*Draft).setACL, scripts.ReturnsNone).writingCities(),
	"add_stats":   declare((*Draft).addStats, scripts.ReturnsNone).writing(),
	"put":         declare((*Draft).put, scripts.ReturnsNone).writing(),
	"delete":      declare((*Draft).delete, scripts.ReturnsNone).writing(),
	"found_clan":  declare((*Draft).foundClan, scripts.ReturnsNone).writing(),
	"add_member":  declare((*Draft).addMember, scripts.ReturnsNone).writing(),
	"expel":       declare((*Draft).expel, scripts.ReturnsNone).writing(),
	"name_leader": declare((*Draft).nameLeader, scripts.ReturnsNone).writing(),
	"schedule":    declare((*Draft).schedule, scripts.ReturnsTimerID).writing(),
	"cancel":      declare((*Draft).cancel, scripts.ReturnsAnswer).writing(),

	scripts.UsedCity: declare((*Draft).usedCity, scripts.ReturnsNone),
}

// A method is what a worker must know of one, and the function that carries it out.
type method struct {
	scripts.Method
	writes bool // so a read-only batch may not call it
	call   func(d *Draft, arguments []byte) ([]byte, error)
}

func declare[A any](do func(*Draft, A) ([]byte, error), returns scripts.Returns) method {
	return method{
		Method: scripts.Method{Parameters: parametersOf(reflect.TypeFor[A]()), Returns: returns},
		call: func(d *Draft, text []byte) ([]byte, error) {
			var arguments A
			if err := world.Unmarshal(text, &arguments); err != nil {
				return nil, err
			}
			return do(d, arguments)
		},
	}
}

func (m method) writing() method {
	m.writes = true
	return m
}

func (m method) writingCities() method {
	m.ChangesCities = true
	return m.writing()
}

func parametersOf(arguments reflect.Type) (parameters []string) {
	for _, field := range reflect.VisibleFields(arguments) {
		switch name := field.Tag.Get("json"); {
		case field.Anonymous: // its own fields follow
		case field.Tag.Get("ctx") == "required":
			parameters = append(parameters, name)
		default:
			parameters = append(parameters, name+"?")
		}
	}
	return parameters
}

// Methods returns the methods that a script finds in ctx, for the pool whose workers Make gets.
func Methods() (offered []scripts.Method) {
	for name, m := range methods {
		if name != scripts.UsedCity {
			m.Name = name
			offered = append(offered, m.Method)
		}
	}
	return offered
}

var errReadOnly = errors.New("the batch is read-only, and this method writes")

// Call implements scripts.Host.
func (d *Draft) Call(name string, arguments []byte) ([]byte, error) {
	if methods[name].writes && d.Batch.ReadOnly {
		return nil, errReadOnly
	}
	answer, err := methods[name].call(d, arguments)
	switch err = cmp.Or(err, d.checkReads()); {
	case err != nil:
		return nil, err
	case len(d.Commands) > MaxWrites || d.writtenBytes > MaxWriteBytes:
		return nil, fmt.Errorf("a run may make %d writes, of %d MiB in all", MaxWrites, MaxWriteBytes>>20)
	case d.Cost > rules.MaxRequestCost:
		return nil, fmt.Errorf("a run may rewrite %d MiB of cities, records and stats, and each change to a city or a record rewrites all of it", rules.MaxRequestCost>>20)
	}
	return answer, nil
}
