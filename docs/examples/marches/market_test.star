load("setup_test.star", "ELMSTEAD", "OAKFORD", "inbox", "items", "settle")

def test_gems_and_items_are_private(world):
    ada, bo = settle(world, "ada", OAKFORD), world.player("bo")
    world.server("ada").call("grant", gems = 30)
    assert.eq((ada.stats()["gems"], items(ada)), (30, {"chest": 1}))
    assert.eq((bo.stats("ada").get("gems"), bo.record("inventories", "ada")), (None, None))

def test_an_item_is_used_once(world):
    ada = settle(world, "ada", OAKFORD)
    ada.call("use", city = OAKFORD, item = "chest")
    assert.refused("no_item", ada.call, "use", city = OAKFORD, item = "chest")
    assert.eq(ada.call("look", city = OAKFORD)["gold"], 150)

def test_an_offer_goes_to_one_buyer(world):
    ada, bo, cy = settle(world, "ada", OAKFORD), world.player("bo"), world.player("cy")
    offer = ada.call("sell", item = "chest", price = 8)["offer"]
    assert.refused("no_item", ada.call, "sell", item = "chest", price = 9)
    assert.refused("too_poor", bo.call, "buy", offer = offer)
    for buyer in ("bo", "cy"):
        world.add_stats({"gems": 10}, player = buyer)

    bo.call("buy", offer = offer)
    assert.refused("gone", cy.call, "buy", offer = offer)
    assert.eq([player.stats()["gems"] for player in (ada, bo, cy)], [8, 2, 10])
    assert.eq((items(ada), items(bo)), ({"chest": 0}, {"chest": 1}))
    assert.has(inbox(ada), [{"kind": "sold", "item": "chest", "price": 8}])

def test_a_seller_takes_an_offer_back(world):
    ada = settle(world, "ada", OAKFORD)
    ada.call("buy", offer = ada.call("sell", item = "chest", price = 8)["offer"])
    assert.eq((items(ada), world.records("offers")), ({"chest": 1}, []))

def test_offers_are_listed_by_price(world):
    ada, bo = settle(world, "ada", OAKFORD), settle(world, "bo", ELMSTEAD)
    world.put("inventories", "ada", {"chest": 3, "levy": 8})
    for item, price in [("chest", 100), ("chest", 9), ("chest", 9)] + [("levy", 1)] * 7:
        ada.call("sell", item = item, price = price)
    assert.refused("too_many", ada.call, "sell", item = "levy", price = 1)
    bo.call("sell", item = "chest", price = 20)
    assert.eq([offer["data"]["price"] for offer in bo.records("offers", prefix = "chest/")], [9, 9, 20, 100])
