load("setup_test.star", "ELMSTEAD", "FARHOLD", "HOUR", "MINUTE", "OAKFORD", "OUTPOST", "settle")

def test_only_the_first_city_is_free(world):
    ada = settle(world, "ada", OAKFORD)
    settle(world, "bo", ELMSTEAD)
    assert.refused("not_yours", ada.call, "found", at = OUTPOST, name = "Outpost", city = ELMSTEAD)
    assert.refused("spot_taken", ada.call, "found", at = ELMSTEAD, name = "Outpost", city = OAKFORD)
    ada.call("found", at = OUTPOST, name = "Outpost", city = OAKFORD)
    assert.has(ada.call("look", city = OAKFORD), {"gold": 50, "troops": 10})
    assert.has(ada.call("look", city = OUTPOST), {"gold": 0, "troops": 0})

def test_no_client_mints_gold(world):
    ada = settle(world, "ada", OAKFORD)
    assert.refused("forbidden", ada.edit, OAKFORD, private = {"gold": 1000})
    assert.refused("forbidden", ada.put, "inventories", "ada", {"chest": 1000})
    assert.refused("forbidden", ada.add_stats, {"gems": 1000})
    assert.refused("forbidden", ada.call, "grant", gems = 1000)

def test_gold_moves_in_whole_coins(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    for gold in [-5, 0, 0.5, "5", True, None]:
        assert.refused("bad_amount", ada.call, "send_gold", city = OAKFORD, to = ELMSTEAD, gold = gold)
    assert.refused("too_poor", ada.call, "send_gold", city = OAKFORD, to = ELMSTEAD, gold = 101)
    assert.refused("no_target", ada.call, "send_gold", city = OAKFORD, to = OAKFORD, gold = 5)
    assert.refused("not_yours", ada.call, "send_gold", city = ELMSTEAD, to = OAKFORD, gold = 5)
    assert.eq(ada.call("send_gold", city = OAKFORD, to = ELMSTEAD, gold = 5), {"left": 95})
    assert.eq(bo.city(ELMSTEAD)["private"]["gold"], 105)

def test_the_queue_builds_one_job_after_another(world):
    ada, began = settle(world, "ada", OAKFORD), world.now
    jobs = [ada.call("build", city = OAKFORD, building = building) for building in ["mine", "mine", "tower"]]
    assert.eq([(job["level"], job["ready_at"] - began) for job in jobs], [(1, 30), (2, 90), (1, 120)])
    assert.refused("busy", ada.call, "build", city = OAKFORD, building = "barracks")
    assert.refused("bad_choice", ada.call, "build", city = OAKFORD, building = "moat")

    world.advance(89)
    assert.eq(ada.city(OAKFORD)["data"], {"mine": 1, "barracks": 0, "tower": 0})
    world.advance(31)
    assert.eq(ada.city(OAKFORD)["data"], {"mine": 2, "barracks": 0, "tower": 1})
    assert.refused("too_poor", ada.call, "build", city = OAKFORD, building = "mine")

def test_a_building_has_a_top_level(world):
    ada = settle(world, "ada", OAKFORD, gold = 1000)
    world.edit(OAKFORD, data = {"tower": 4})
    ada.call("build", city = OAKFORD, building = "tower")
    assert.refused("complete", ada.call, "build", city = OAKFORD, building = "tower")

def test_buildings_produce_from_when_they_stand(world):
    ada = settle(world, "ada", OAKFORD)
    for building in ["mine", "mine", "barracks"]:
        ada.call("build", city = OAKFORD, building = building)
    world.advance(HOUR)

    # One mine stood at the first minute's end, and two at the other 59.
    assert.has(ada.call("look", city = OAKFORD), {"gold": 20 + 1 + 2 * 59, "troops": 10 + 6})
    assert.eq(world.timers(), [])

def test_a_busy_city_produces_no_less(world):
    ada = settle(world, "ada", OAKFORD)
    settle(world, "bo", ELMSTEAD)
    world.edit(OAKFORD, data = {"mine": 1})
    for _ in range(24):
        world.advance(25)
        ada.call("send_gold", city = OAKFORD, to = ELMSTEAD, gold = 1)
    assert.eq(ada.call("look", city = OAKFORD)["gold"], 100 - 24 + 24 * 25 // MINUTE)

def test_a_steward_rules_but_does_not_own(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", FARHOLD)
    assert.refused("not_yours", bo.call, "build", city = OAKFORD, building = "mine")
    ada.call("appoint", city = OAKFORD, stewards = ["bo"])
    bo.call("build", city = OAKFORD, building = "mine")
    assert.eq(bo.city(OAKFORD)["private"]["gold"], 80)
    assert.refused("not_yours", bo.call, "appoint", city = OAKFORD, stewards = ["cy"])
    assert.refused("not_yours", bo.call, "found", at = OUTPOST, name = "Bo's Own", city = OAKFORD)
