package projections

import "example.com/cadastre/eventlog/world"

func (s *State) foldStep(*world.Event) {}

func (s *State) digestSteps(*digester) {}
