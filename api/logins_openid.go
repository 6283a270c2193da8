package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A repeat finds the link that the first try made, so the route needs no Idempotency-Key.
var _ = addRoute(post, "/v1/logins", anyone, unkeyedWrite.advising("player", playerInBody), logIn)

func logIn(c *call) (answer, error) {
	if !c.actor.Trusted() {
		if err := c.limitLogin(); err != nil {
			return answer{}, err
		}
	}
	var body struct {
		Provider string          `json:"provider"`
		IDToken  string          `json:"id_token"`
		Device   *string         `json:"device"`
		Player   *world.PlayerID `json:"player"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	login := world.Login{Provider: body.Provider}
	var err error
	if login.Player, err = c.playerToLink(body.Device, body.Player); err != nil {
		return answer{}, err
	}
	if login.Identity, err = c.verifyIdentity(body.Provider, body.IDToken); err != nil {
		return answer{}, err
	}
	player, err := c.findOrLink(login, body.Device != nil)
	if err != nil {
		return answer{}, err
	}
	return c.tokenAnswer(player, viaLogin, tokenLifetime)
}

// playerToLink returns to whom the caller may link an identity, or nobody. A player's
// token counts for nothing here, or whoever stole one could keep the account.
func (c *call) playerToLink(device *string, named *world.PlayerID) (world.PlayerID, error) {
	switch {
	case device != nil && named != nil:
		return "", world.Reject(world.Invalid, "give device or player, not both")
	case device != nil:
		return c.guestOf(*device)
	case named == nil:
		return "", nil
	case c.actor.Role == world.RolePlayer:
		return "", world.Reject(world.Forbidden, "only a server or an admin may name the player; a guest links a login with their device")
	}
	return *named, cmp.Or(servers.check(c.actor), checkPlayerForServer(*named))
}

// verifyIdentity returns the hash that stands for the issuer and the subject of an ID token. It releases the store.
func (c *call) verifyIdentity(name, idToken string) (string, error) {
	provider, declared := c.store.Settings().Logins[name]
	switch {
	case !declared:
		return "", world.Reject(world.Invalid, "the provider %.64q is not among the logins in this world's settings", name)
	case idToken == "":
		return "", world.Reject(world.Invalid, "id_token is missing")
	}
	key, err := c.lastingKey("logins")
	if err != nil {
		return "", err
	}
	c.releaseStore() // A repair must not wait for a provider.
	subject, err := c.server.providers.Verify(c.ctx, provider, idToken)
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(provider.Issuer + " " + subject)) // An issuer holds no space.
	return hex.EncodeToString(hash.Sum(nil)[:world.IdentityBytes]), err
}

// findOrLink returns the player of an identity. It links a new one to the login's player or, if that is nobody, to a new guest.
func (c *call) findOrLink(login world.Login, byDevice bool) (world.PlayerID, error) {
	linked, retired, err := c.readLink(login)
	switch {
	case err != nil:
		return "", err
	case byDevice && retired:
		return "", errDeviceRetired
	case linked != "" && (login.Player == "" || login.Player == linked):
		return linked, nil
	}
	isNew := login.Player == ""
	if isNew {
		var random [guestIDBytes]byte
		_, _ = rand.Read(random[:]) // It never fails.
		login.Player = guestID(random[:])
	}
	by := login.Player.Actor()
	if c.actor.Trusted() {
		by = c.actor
	}
	result, err := c.server.node.Submit(context.Background(), world.Request{Actor: by, Command: &world.LinkLogin{Login: login, ByDevice: byDevice}})
	switch {
	case err != nil:
		return "", err
	case result.Rejection == nil:
		c.setSeq(result.Seq)
		return login.Player, nil
	case isNew && result.Rejection.Code == world.AlreadyLinked: // Another first login came between.
		if linked, _, err = c.readLink(login); linked != "" {
			return linked, nil
		}
	}
	return "", cmp.Or(err, error(result.Rejection))
}

// readLink is as fresh as the leader, so that no node gives a token for a link that has been taken away.
func (c *call) readLink(login world.Login) (linked world.PlayerID, deviceRetired bool, err error) {
	err = c.readFromLeader(func(v *projections.View) {
		linked, deviceRetired = v.LinkedTo(login.Identity), v.Revocation(login.Player.Actor()).DeviceRetired
	})
	return linked, deviceRetired, err
}

var _ = addRoute(get, "/v1/players/:id/logins", tokenHolders, singleRead, listLogins)

func listLogins(c *call) (answer, error) {
	id, err := c.ownOrAnyPlayer("logins")
	if err != nil {
		return answer{}, err
	}
	return c.view(func(v *projections.View) (any, error) { return loginsOf(&v.State, id), nil })
}

type loginsView struct {
	Providers     []string `json:"providers"`
	DeviceRetired bool     `json:"device_retired"`
}

func loginsOf(state *projections.State, id world.PlayerID) loginsView {
	view := loginsView{DeviceRetired: state.Revocation(id.Actor()).DeviceRetired}
	for login := range state.Logins(id) {
		view.Providers = append(view.Providers, login.Provider)
	}
	slices.Sort(view.Providers)
	return view
}

var _ = addRoute(del, "/v1/players/:id/logins/:provider", admins, keyedWrite, unlinkLogins)

func unlinkLogins(c *call) (answer, error) {
	return c.writeFromPath(&world.UnlinkLogins{Person: c.person(), Provider: c.param("provider")})
}
