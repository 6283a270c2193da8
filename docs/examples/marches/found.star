# Founds a city: {"at": key, "name": "Oakford", "city": the one that pays}.
# A player's first is free and may be anywhere; "Map" lets chance choose.

load("lib/cities.star", "new_city", "ruled_city", "save", "spend")
load("lib/items.star", "give")
load("lib/sight.star", "spots_in_sight")

callable_by = "players"

COST = 50

def run(ctx, args):
    # The stat outlives the city, so losing it earns no second purse.
    first = ctx.stats(ctx.player)["cities founded"] == 0
    ctx.add_stats({"cities founded": 1})
    if first:
        give(ctx, ctx.player, "chest")
        return {"key": new_city(ctx, args["at"], args["name"], gold = 100, troops = 10)}

    payer = ruled_city(ctx, args)
    if payer["owner"] != ctx.player:
        ctx.reject("not_yours", "A steward founds no cities.")
    if args["at"] not in spots_in_sight(payer):
        ctx.reject("too_far", "Settle within sight of the city that pays.")
    spend(ctx, payer, "gold", COST)
    save(ctx, payer)
    return {"key": new_city(ctx, args["at"], args["name"])}
