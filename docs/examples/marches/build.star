# Starts the next level of a city's barracks: {"city": key}. The timer "built" finishes it.

GOLD_PER_LEVEL = 20
SECONDS_PER_LEVEL = 2

def run(ctx, args):
    if not ctx.can(args["city"], "write"):
        ctx.reject("not_yours", "Build in a city that you rule.")
    city = ctx.city(args["city"])
    if "ready_at" in city["data"]:
        ctx.reject("busy", "The builders are at work already.")
    level = city["data"]["barracks"] + 1
    cost, seconds = GOLD_PER_LEVEL * level, SECONDS_PER_LEVEL * level
    if city["private"]["gold"] < cost:
        ctx.reject("too_poor", "Level %d costs %d gold." % (level, cost))

    ready_at = ctx.now + seconds
    ctx.edit(city["key"], data = {"ready_at": ready_at}, private = {"gold": city["private"]["gold"] - cost})
    ctx.schedule(seconds, "built", {"city": city["key"]})
    return {"level": level, "ready_at": ready_at}
