package api

import "example.com/cadastre/eventlog/world"

func (s *Server) routeHistory() {}

func (s *Server) readPastMap(*call) error {
	return world.Reject(world.Invalid, "this build keeps no past views")
}
func (s *Server) readPastStats(*call) error {
	return world.Reject(world.Invalid, "this build keeps no past views")
}
