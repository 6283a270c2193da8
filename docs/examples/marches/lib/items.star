# A player's items are one record, which only they can read. Their gems are a private stat.

# What a city gains when the item is used there.
ITEMS = {"chest": ("gold", 50), "levy": ("troops", 10)}

def give(ctx, player, item, count = 1):
    inventory = ctx.record("inventories", player)
    held = inventory["data"] if inventory else {}
    held[item] = held.get(item, 0) + count
    if held[item] < 0:
        ctx.reject("no_item", "You have no %s." % item)
    ctx.put("inventories", player, held, owner = player)

def take(ctx, player, item):
    give(ctx, player, item, -1)
