load("setup_test.star", "ELMSTEAD", "FARHOLD", "OAKFORD", "settle")

def test_a_stranger_cannot_read_a_city(world):
    settle(world, "ada", OAKFORD)
    bo = settle(world, "bo", ELMSTEAD)
    assert.eq(bo.city(OAKFORD), None)
    assert.refused("not_yours", bo.call, "look", city = OAKFORD)
    assert.refused("not_yours", bo.call, "scout", city = OAKFORD)

def test_scouts_see_further_from_a_tower(world):
    ada = settle(world, "ada", "Map_0,0_0,0_8,1")
    settle(world, "bo", ELMSTEAD)
    settle(world, "cy", "Map_0,0_1,0_3,1")  # five spots away, over a border
    assert.eq(ada.call("scout", city = "Map_0,0_0,0_8,1"), [{"key": ELMSTEAD, "name": "Bo's Keep", "owner": "bo", "distance": 4}])

    world.advance(ada.call("build", city = "Map_0,0_0,0_8,1", building = "tower")["ready_at"] - world.now)
    assert.eq([city["owner"] for city in ada.call("scout", city = "Map_0,0_0,0_8,1")], ["bo", "cy"])

def test_no_refusal_tells_a_hidden_city_from_an_empty_spot(world):
    ada = settle(world, "ada", OAKFORD)

    def probe():
        return [
            assert.refused("no_target", ada.call, "attack", city = OAKFORD, to = FARHOLD, troops = 1),
            assert.refused("no_target", ada.call, "send_gold", city = OAKFORD, to = FARHOLD, gold = 1),
            assert.refused("too_far", ada.call, "found", city = OAKFORD, at = FARHOLD, name = "Probe"),
        ]

    while_empty = probe()
    settle(world, "bo", FARHOLD)
    assert.eq(probe(), while_empty)
