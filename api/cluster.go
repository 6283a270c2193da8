package api

import (
	"context"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/cadastre/raftnode"
)

func sayOK(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSONBlob(http.StatusOK, []byte(`{"status":"ok"}`))
}

func (s *Server) sayReady(c echo.Context) error {
	if err := s.node.Ready(); err != nil {
		return err
	}
	return sayOK(c)
}

func (s *Server) readCluster(c *call) error {
	cluster, err := s.node.Cluster(c.context())
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, cluster)
}

// changeMember answers with the cluster as the change leaves it.
func (s *Server) changeMember(change func(ctx context.Context, id string) error) func(*call) error {
	return func(c *call) error {
		if err := change(c.context(), c.param("id")); err != nil {
			return err
		}
		return s.readCluster(c)
	}
}

func (s *Server) stepDown(c *call) error {
	if err := s.node.StepDown(c.context()); err != nil {
		return err
	}
	return s.readCluster(c)
}

func (s *Server) backUp(c *call) error {
	return c.download("application/octet-stream", func(w io.Writer) error { return raftnode.Backup(c.context(), c.store, w) })
}
