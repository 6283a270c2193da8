package demo

import (
	"context"
	"errors"

	"example.com/cadastre/api/client"
)

// introduce gives a settler their display name and their clan, before their first turn since the start.
// It looks first, so that a restart does not replace a name or a clan that staff have given.
func (g *game) introduce(ctx context.Context, player settler) error {
	if g.introduced[player.id] {
		return nil
	}
	known, err := g.server.Player(ctx, player.id)
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return err
	}
	if known.Name == "" {
		if _, err := g.server.SetName(ctx, player.id, player.name); !isFinal(err) {
			return err
		}
	}
	if known.Clan == "" && player.clan != "" {
		if err := g.joinClan(ctx, player); !isFinal(err) {
			return err
		}
	}
	g.introduced[player.id] = true
	return nil
}

// joinClan has the first member of a clan found it.
func (g *game) joinClan(ctx context.Context, player settler) error {
	if _, err := g.server.AddClanMember(ctx, player.clan, player.id); !errors.Is(err, client.ErrNotFound) {
		return err
	}
	login, err := g.server.PlayerToken(ctx, player.id)
	if err != nil {
		return err
	}
	_, err = g.server.WithToken(login.Token).FoundClan(ctx, player.clan)
	return err
}

// isFinal reports whether a write is done or refused for good. A settler who is refused plays on without a name or a clan.
func isFinal(err error) bool {
	return err == nil || errors.Is(err, client.ErrNameTaken) || errors.Is(err, client.ErrInvalid) || errors.Is(err, client.ErrForbidden)
}
