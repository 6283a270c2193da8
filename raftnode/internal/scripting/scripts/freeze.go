package scripts

import "go.starlark.net/starlark"

// unfreezable returns the names of the globals that Starlark would freeze without
// end. It marks a list, dict or set as it freezes it, but not a function or a tuple,
// so it never leaves a ring made only of those: a nested function that calls itself is one.
func unfreezable(globals starlark.StringDict) map[string]bool {
	names, search := map[string]bool{}, ringSearch{seen: map[starlark.Value]bool{}}
	for name, value := range globals {
		if search.reachesRing(value) {
			// What was seen on the way may lead there too.
			names[name], search = true, ringSearch{seen: map[starlark.Value]bool{}}
		}
	}
	return names
}

type ringSearch struct {
	seen    map[starlark.Value]bool // true for a function that is being searched
	waiting []starlark.Iterable     // lists, dicts and sets, at which a ring does no harm
}

func (s *ringSearch) reachesRing(value starlark.Value) bool {
	found := s.visit(value)
	for ; !found && len(s.waiting) > 0; s.waiting = s.waiting[1:] {
		for item := range starlark.Elements(s.waiting[0]) {
			found = found || s.visit(item)
		}
		if dict, is := s.waiting[0].(*starlark.Dict); is {
			for _, item := range dict.Entries() {
				found = found || s.visit(item)
			}
		}
	}
	return found
}

func (s *ringSearch) visit(value starlark.Value) (ring bool) {
	switch value := value.(type) {
	case starlark.Tuple:
		for _, item := range value {
			ring = ring || s.visit(item)
		}
	case *starlark.Builtin:
		return s.visit(value.Receiver())
	case *starlark.List, *starlark.Dict, *starlark.Set:
		if _, seen := s.seen[value]; !seen {
			s.seen[value], s.waiting = false, append(s.waiting, value.(starlark.Iterable))
		}
	case *starlark.Function:
		if open, seen := s.seen[value]; seen {
			return open
		}
		s.seen[value] = true
		for i := range value.NumFreeVars() {
			_, captured := value.FreeVar(i)
			ring = ring || s.visit(captured)
		}
		for i := range value.NumParams() {
			ring = ring || s.visit(value.ParamDefault(i))
		}
		s.seen[value] = false
	}
	return ring
}
