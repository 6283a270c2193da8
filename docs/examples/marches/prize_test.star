load("setup_test.star", "ELMSTEAD", "HOUR", "OAKFORD", "inbox", "settle")

WEEK = 7 * 24 * HOUR  # a test's world begins on a Monday, at midnight

def test_each_week_is_paid_once(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    world.admin().call("award")
    world.add_stats({"conquests": 3}, player = "ada")
    world.add_stats({"conquests": 1}, player = "bo")
    world.advance(WEEK - 1)
    world.admin().call("award", week = "2029-W01")
    assert.eq((ada.stats()["gems"], len(world.timers())), (0, 1))

    world.advance(1)
    world.admin().call("award")
    assert.has(inbox(ada), [{"kind": "prize", "week": "2029-W01", "gems": 100}])

    # Only the new week's gains count, though ada still leads for all time.
    world.add_stats({"conquests": 1}, player = "bo")
    assert.has(world.leaderboard("conquests", period = "week")["entries"], [{"player": "bo", "value": 1}])
    world.advance(3 * WEEK)
    assert.eq((ada.stats()["gems"], bo.stats()["gems"], len(world.timers())), (100, 100, 1))
    assert.eq([prize["data"].get("winners") for prize in bo.records("prizes")], [["ada"], ["bo"], [], [], None])

def test_a_late_timer_pays_its_own_week(world):
    ada = settle(world, "ada", OAKFORD)
    world.admin().call("award")
    world.add_stats({"conquests": 1}, player = "ada")
    world.configure({"paused": True})
    world.advance(2 * WEEK + HOUR)
    world.configure({"paused": False})
    world.advance(2 * WEEK)
    assert.has(inbox(ada), [{"week": "2029-W01", "gems": 100}])

def test_a_tie_is_shared_and_the_erased_get_nothing(world):
    players = [settle(world, id, "Map") for id in ("ada", "bo", "cy")]
    world.admin().call("award")
    for player in players:
        world.add_stats({"conquests": 2}, player = player.id)
    world.erase("cy")
    world.advance(WEEK)
    assert.eq([player.stats()["gems"] for player in players], [50, 50, 0])
