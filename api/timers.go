package api

func (s *Server) routeTimers() {}
