# Erasure takes a player's cities, records and timers. Nobody else may be left waiting for those.

load("clans_test.star", "found_oaks")
load("setup_test.star", "ELMSTEAD", "HOUR", "OAKFORD", "inbox", "settle")

def test_erasing_a_steward_leaves_their_orders_standing(world):
    ada, bo = settle(world, "ada", OAKFORD, troops = 30), world.player("bo")
    settle(world, "cy", ELMSTEAD)
    ada.call("appoint", city = OAKFORD, stewards = ["bo"])
    bo.call("build", city = OAKFORD, building = "tower")
    marches = [bo.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 15)["march"] for _ in range(2)]
    world.erase("bo")

    ada.call("recall", city = OAKFORD, march = marches[1])
    world.advance(30)
    assert.has(ada.city(OAKFORD), {"data": {"tower": 1}, "private": {"troops": 15, "queue": []}})
    assert.eq(world.city(ELMSTEAD)["owner"], "ada")

def test_erasing_an_attacker_ends_the_attack(world):
    ada, bo = settle(world, "ada", OAKFORD, troops = 30), settle(world, "bo", ELMSTEAD)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 30)
    world.erase("ada")
    world.advance(HOUR)
    assert.has(bo.city(ELMSTEAD), {"private": {"troops": 10}})
    assert.eq([message["kind"] for message in inbox(bo)], ["alert", "recalled"])
    assert.eq((world.records("marches"), world.timers()), ([], []))

def test_erasing_a_defender_sends_the_army_home(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 10)
    world.erase("bo")
    world.advance(12)
    assert.eq(ada.city(OAKFORD)["private"]["troops"], 10)
    assert.eq(inbox(bo), [])

def test_erasing_a_former_owner_leaves_the_queue_running(world):
    ada, bo = settle(world, "ada", OAKFORD, troops = 30), settle(world, "bo", ELMSTEAD)
    bo.call("build", city = ELMSTEAD, building = "tower")
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 30)
    world.advance(6)
    world.erase("bo")
    world.advance(24)
    assert.has(ada.call("look", city = ELMSTEAD), {"tower": 1, "queue": []})

def test_erasing_a_seller_withdraws_their_offers(world):
    ada, bo = settle(world, "ada", OAKFORD), world.player("bo")
    world.add_stats({"gems": 10}, player = "bo")
    offer = ada.call("sell", item = "chest", price = 8)["offer"]
    world.erase("ada")
    assert.refused("gone", bo.call, "buy", offer = offer)
    assert.eq((bo.records("offers"), bo.stats()["gems"]), ([], 10))

def test_erasing_a_leader_leaves_the_treasury_to_the_clan(world):
    ada, bo = found_oaks(world, "bo")
    bo.call("clan_join", clan = "oaks")
    ada.call("clan_deposit", city = OAKFORD, gold = 40)
    world.erase("ada")
    assert.eq(bo.call("clan_pay", to = world.cities("bo")[0], gold = 40), {"treasury": 0})

def test_a_ban_halts_a_march_until_it_is_lifted(world):
    ada = settle(world, "ada", OAKFORD, troops = 30)
    settle(world, "bo", ELMSTEAD)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 30)
    world.ban("ada")
    world.advance(HOUR)
    assert.eq(world.city(ELMSTEAD)["owner"], "bo")
    world.unban("ada")
    world.advance(0)
    assert.eq(world.city(ELMSTEAD)["owner"], "ada")

def test_a_banned_attacker_can_be_erased(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 10)
    world.ban("ada")
    world.erase("ada", everything = True)
    assert.eq(inbox(bo)[-1]["kind"], "recalled")
