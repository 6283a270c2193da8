package drafts

import (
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
	"city":   declare((*Draft).city, scripts.ReturnsCity),
	"map":    declare((*Draft).mapView, scripts.ReturnsAnswer),
	"cities": declare((*Draft).cities, scripts.ReturnsAnswer),
	"stats":  declare((*Draft).stats, scripts.ReturnsAnswer),
	"clan":   declare((*Draft).clan, scripts.ReturnsAnswer),
	"can":    declare((*Draft).can, scripts.ReturnsAnswer),

	"place":     declare((*Draft).place, scripts.ReturnsAnswer).changingCities(),
	"edit":      declare((*Draft).edit, scripts.ReturnsNone).changingCities(),
	"remove":    declare((*Draft).remove, scripts.ReturnsNone).changingCities(),
	"transfer":  declare((*Draft).transfer, scripts.ReturnsNone).changingCities(),
	"set_acl":   declare((*Draft).setACL, scripts.ReturnsNone).changingCities(),
	"add_stats": declare((*Draft).addStats, scripts.ReturnsNone),
	"schedule":  declare((*Draft).schedule, scripts.ReturnsTimerID),
	"cancel":    declare((*Draft).cancel, scripts.ReturnsAnswer),
	"reject":    declare((*Draft).reject, scripts.ReturnsNever),

	scripts.UsedCity: declare((*Draft).usedCity, scripts.ReturnsNone),
}

// A method is what a worker must know of one, and the function that carries it out.
type method struct {
	scripts.Method
	call func(d *Draft, arguments []byte) ([]byte, error)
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

func (m method) changingCities() method {
	m.ChangesCities = true
	return m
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

// Call implements scripts.Host.
func (d *Draft) Call(name string, arguments []byte) ([]byte, error) {
	answer, err := methods[name].call(d, arguments)
	switch {
	case err != nil:
		return nil, err
	case len(d.Reads) > MaxReads:
		return nil, fmt.Errorf("a run may read %d cities, players, clans and timers", MaxReads)
	case len(d.Commands) > MaxWrites || d.writtenBytes > MaxWriteBytes:
		return nil, fmt.Errorf("a run may make %d writes, of %d MiB in all", MaxWrites, MaxWriteBytes>>20)
	case d.Cost > rules.MaxRequestCost:
		return nil, fmt.Errorf("a run may rewrite %d MiB of cities and stats, and each change to a city rewrites all of it", rules.MaxRequestCost>>20)
	}
	return answer, nil
}
