# What the other tests share.

OAKFORD, ELMSTEAD = "Map_0,0_0,0_1,1", "Map_0,0_0,0_4,1"  # three spots apart, so six seconds
OUTPOST, FARHOLD = "Map_0,0_0,0_1,2", "Map_0,0_2,2_5,5"

MINUTE, HOUR = 60, 3600

def settle(world, id, key, **stores):
    """Returns a new player, who has founded a city. It has 100 gold and 10 troops, unless stores says otherwise."""
    player = world.player(id)
    key = player.call("found", at = key, name = id.capitalize() + "'s Keep")["key"]
    world.edit(key, private = stores)
    return player

def inbox(player):
    return [record["data"] for record in player.records("inbox")]

def items(player):
    return player.record("inventories", player.id)["data"]
