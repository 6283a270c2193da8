# Lists the other cities that one of yours can see, the nearest first: {"city": key}.

load("lib/cities.star", "ruled_city")
load("lib/sight.star", "distance", "spots_in_sight")

callable_by = "players"
read_only = True

def run(ctx, args):
    home = ruled_city(ctx, args)
    cities = [ctx.city(key) for key in spots_in_sight(home)]

    # The script sees each city's stores. It returns only what the player may know.
    seen = [{"key": c["key"], "name": c["name"], "owner": c["owner"], "distance": distance(home, c)} for c in cities if c]
    return sorted(seen, key = lambda city: city["distance"])
