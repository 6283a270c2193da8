# A city's buildings are in its data. Its stores and its build queue are private.
#
# No timer ticks for production. A city notes the time of its last change, and whoever
# reads it next adds what has happened since. So an idle city costs nothing, and a
# building is finished on time whatever becomes of the player who ordered it.

BUILDINGS = ["mine", "barracks", "tower"]

# Each level of the building makes one of the good in so many seconds.
PRODUCTION = [("mine", "gold", 60), ("barracks", "troops", 600)]

def new_city(ctx, key, name, gold = 0, troops = 0):
    return ctx.place(
        key,
        name,
        data = {building: 0 for building in BUILDINGS},
        private = {"gold": gold, "troops": troops, "queue": [], "as_of": ctx.now},
        owner = ctx.player,
    )

def city_now(ctx, key):
    """Returns a city as it is by now, or None."""
    city = ctx.city(key)
    if city:
        queue = city["private"]["queue"]
        while queue and queue[0]["ready_at"] <= ctx.now:
            finished = queue.pop(0)
            _produce(city, finished["ready_at"])
            city["data"][finished["building"]] += 1
        _produce(city, ctx.now)
    return city

def _produce(city, until):
    stores = city["private"]
    if until <= stores["as_of"]:
        return
    for building, good, seconds in PRODUCTION:
        # Counted in the clock's own minutes, so frequent changes lose no fractions.
        stores[good] += city["data"][building] * (until // seconds - stores["as_of"] // seconds)
    stores["as_of"] = until

def ruled_city(ctx, args):
    """Returns the city that a call names, if the caller is its owner or a steward."""
    if not ctx.can(args.get("city"), "write"):
        ctx.reject("not_yours", "Name a city that you rule.")
    return city_now(ctx, args["city"])

def spend(ctx, city, good, count):
    if city["private"][good] < count:
        ctx.reject("too_poor", "That takes %d %s, and %s has %d." % (count, good, city["name"], city["private"][good]))
    city["private"][good] -= count

def save(ctx, city):
    # Data goes only if it is new. A change to private alone shows to no stranger.
    built = city["data"] != ctx.city(city["key"])["data"]
    ctx.edit(city["key"], data = city["data"] if built else None, private = city["private"])
