# Fog of war. With "map_reads": "owners", players learn of other cities only from scripts.

load("lib/cities.star", "city_now")

# As the grid in settings.json has it: one region, of countries with this many spots each way.
COUNTRY_SIDE = 10

def spots_in_sight(city):
    """Returns the keys of the spots that a city sees, some of which may be off the map."""
    x, y, reach = city["position"]["x"], city["position"]["y"], 4 + 2 * city["data"]["tower"]
    return [_key(x + dx, y + dy) for dy in range(-reach, reach + 1) for dx in range(-reach, reach + 1) if dx or dy]

def _key(x, y):
    return "Map_0,0_%d,%d_%d,%d" % (x // COUNTRY_SIDE, y // COUNTRY_SIDE, x % COUNTRY_SIDE, y % COUNTRY_SIDE)

def distance(city, other):
    return max([abs(city["position"][axis] - other["position"][axis]) for axis in ("x", "y")])

def target_of(ctx, home, args):
    """Returns the other city that a call names. One in the fog gets the same refusal as an empty spot."""
    target = city_now(ctx, args.get("to"))
    known = target and (target["owner"] == home["owner"] or target["key"] in spots_in_sight(home))
    if not known or target["key"] == home["key"]:
        ctx.reject("no_target", "Name another city: one of your own, or one in sight.")
    return target
