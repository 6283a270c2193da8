load("setup_test.star", "ELMSTEAD", "OAKFORD", "OUTPOST", "inbox", "items", "settle")

def test_the_defender_is_alerted(world):
    ada, bo, cy = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD), settle(world, "cy", OUTPOST)
    march = ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 4)["march"]
    assert.has(inbox(bo), [{"kind": "alert", "city": ELMSTEAD, "attacker": "ada", "arrives_at": world.now + 6}])
    assert.eq(inbox(cy), [])
    assert.eq(ada.record("marches", march)["data"]["troops"], 4)
    assert.eq(bo.record("marches", march), None, "the size of the army is a secret")

def test_the_larger_army_conquers(world):
    ada, bo = settle(world, "ada", OAKFORD, troops = 20), settle(world, "bo", ELMSTEAD)
    assert.refused("too_poor", ada.call, "attack", city = OAKFORD, to = ELMSTEAD, troops = 21)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 15)
    world.advance(5)
    assert.eq(world.city(ELMSTEAD)["owner"], "bo")
    world.advance(1)
    assert.has(ada.city(ELMSTEAD), {"owner": "ada", "private": {"troops": 5, "gold": 100}})
    for side in (ada, bo):
        assert.has(inbox(side)[-1], {"kind": "battle", "troops": 15, "garrison": 10, "conquered": True}, side.id)
    assert.eq((ada.stats()["conquests"], items(ada)["levy"], world.records("marches")), (1, 1, []))
    assert.refused("not_yours", bo.call, "found", at = "Map", name = "Second Purse")

def test_a_tie_goes_to_the_defender(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 10)
    world.advance(6)
    assert.has(bo.city(ELMSTEAD), {"owner": "bo", "private": {"troops": 0}})
    assert.has(inbox(ada), [{"kind": "battle", "conquered": False}])

def test_a_second_wave_joins_the_first(world):
    ada = settle(world, "ada", OAKFORD, troops = 20)
    settle(world, "bo", ELMSTEAD)
    for troops in (11, 9):
        ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = troops)
    world.advance(6)
    assert.has(ada.city(ELMSTEAD), {"private": {"troops": 1 + 9}})

def test_a_recalled_march_walks_home(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    march = ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 10)["march"]
    world.advance(4)
    assert.refused("no_march", bo.call, "recall", city = ELMSTEAD, march = march)
    back = ada.call("recall", city = OAKFORD, march = march)
    assert.eq(back["arrives_at"], world.now + 4)
    for id in (march, back["march"], "", None):
        assert.refused("no_march", ada.call, "recall", city = OAKFORD, march = id)

    world.advance(4)
    assert.eq(ada.city(OAKFORD)["private"]["troops"], 10)
    assert.eq([message["kind"] for message in inbox(bo)], ["alert", "recalled"])

def test_an_inbox_keeps_the_newest_messages(world):
    ada, bo = settle(world, "ada", OAKFORD, troops = 60), settle(world, "bo", ELMSTEAD)
    for _ in range(60):
        ada.call("attack", city = OAKFORD, to = ELMSTEAD, troops = 1)
    assert.eq([message["number"] for message in inbox(bo)], list(range(11, 61)))
