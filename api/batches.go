package api

func (s *Server) routeBatches() {}
