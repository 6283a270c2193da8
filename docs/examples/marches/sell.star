# Offers an item for gems: {"item": "chest", "price": 5}. The offer holds the item until "buy" takes it.
# Anyone can list the offers, the cheapest first: GET /v1/records/offers?prefix=chest/

load("lib/args.star", "amount", "choice")
load("lib/items.star", "ITEMS", "take")
load("lib/keys.star", "in_order")

callable_by = "players"

MAX_OFFERS = 10

def run(ctx, args):
    item, price = choice(ctx, args, "item", ITEMS), amount(ctx, args, "price")
    own = [offer["key"] for offer in ctx.records("offers", owner = ctx.player)]
    if len(own) == MAX_OFFERS:
        ctx.reject("too_many", "You have %d offers already." % MAX_OFFERS)
    take(ctx, ctx.player, item)

    # The key holds the price, so no buyer pays another one than they saw.
    keys = ["%s/%s/%s/%d" % (item, in_order(price), ctx.player, n) for n in range(MAX_OFFERS)]
    key = [key for key in keys if key not in own][0]
    ctx.put("offers", key, {"item": item, "price": price}, owner = ctx.player)
    return {"offer": key}
