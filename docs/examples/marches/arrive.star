# The timer of a march. The larger army wins, and loses as many as the other had.

load("lib/armies.star", "turn_back")
load("lib/cities.star", "city_now", "save")
load("lib/inbox.star", "send")
load("lib/items.star", "give")

def run(ctx, args):
    march = ctx.record("marches", ctx.timer)
    ctx.delete("marches", ctx.timer)

    # Much can happen on the road: the city may be gone, or have changed hands.
    city, troops = city_now(ctx, march["data"]["to"]), march["data"]["troops"]
    if not city:
        turn_back(ctx, march)
    elif city["owner"] == ctx.player:
        city["private"]["troops"] += troops
        save(ctx, city)
    else:
        fight(ctx, city, troops)

def fight(ctx, city, troops):
    attacker, defender, garrison = ctx.player, city["owner"], city["private"]["troops"]
    city["private"]["troops"] = abs(garrison - troops)
    save(ctx, city)

    conquered = troops > garrison
    if conquered:
        ctx.transfer(city["key"], attacker)  # with its gold and its queue, and without its stewards
        ctx.add_stats({"conquests": 1})
        give(ctx, attacker, "levy")
    for side in (attacker, defender):
        send(ctx, side, "battle", city = city["key"], attacker = attacker, defender = defender,
             troops = troops, garrison = garrison, conquered = conquered)
