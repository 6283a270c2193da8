load("setup_test.star", "OAKFORD", "settle")

def found_oaks(world, *guests):
    """Returns ada, who leads the clan, and the players whom she has invited."""
    ada = settle(world, "ada", OAKFORD)
    ada.call("clan_found", clan = "oaks")
    players = [settle(world, id, "Map") for id in guests]
    for id in guests:
        ada.call("clan_invite", player = id)
    return [ada] + players

def test_joining_takes_an_invitation(world):
    _, bo = found_oaks(world, "bo")
    assert.has(bo.records("invitations"), [{"data": {"clan": "oaks"}}])
    assert.refused("not_invited", world.player("cy").call, "clan_join", clan = "oaks")
    bo.call("clan_join", clan = "oaks")
    assert.refused("in_clan", bo.call, "clan_found", clan = "elms")
    assert.refused("not_leader", bo.call, "clan_invite", player = "cy")
    assert.refused("not_leader", bo.call, "clan_leave", player = "ada")
    bo.call("clan_leave")
    assert.refused("taken", bo.call, "clan_found", clan = "oaks")
    assert.refused("not_invited", bo.call, "clan_join", clan = "oaks")

def test_a_clan_has_five_members_at_most(world):
    players = found_oaks(world, "bo", "cy", "di", "ed", "flo")
    assert.eq([attempt(guest.call, "clan_join", clan = "oaks").code for guest in players[1:]], [None] * 4 + ["clan_full"])
    players[0].call("clan_leave", player = "bo")
    players[-1].call("clan_join", clan = "oaks")
    assert.eq(world.clan("oaks")["members"], ["ada", "cy", "di", "ed", "flo"])

def test_members_fill_the_treasury_and_the_leader_spends_it(world):
    ada, bo, cy = found_oaks(world, "bo", "cy")
    bo.call("clan_join", clan = "oaks")
    bo.call("clan_deposit", city = world.cities("bo")[0], gold = 40)
    assert.eq(bo.record("treasuries", "oaks")["data"], {"gold": 40})
    assert.eq(cy.record("treasuries", "oaks"), None)

    assert.refused("not_leader", bo.call, "clan_pay", to = OAKFORD, gold = 1)
    assert.refused("no_target", ada.call, "clan_pay", to = world.cities("cy")[0], gold = 1)
    assert.refused("too_poor", ada.call, "clan_pay", to = OAKFORD, gold = 41)
    assert.eq(ada.call("clan_pay", to = OAKFORD, gold = 15), {"treasury": 25})
    assert.eq(ada.call("look", city = OAKFORD)["gold"], 115)

def test_a_landless_leader_gives_way(world):
    _, bo = found_oaks(world, "bo")
    bo.call("clan_join", clan = "oaks")
    assert.refused("has_leader", bo.call, "clan_lead")
    world.transfer(OAKFORD, "cy")
    bo.call("clan_lead")
    assert.eq(world.clan("oaks")["leader"], "bo")

def test_the_treasury_ends_with_the_clan(world):
    found_oaks(world)[0].call("clan_leave")
    assert.eq((world.clan("oaks"), world.records("treasuries")), (None, []))
