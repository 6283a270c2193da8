# Shows a city with all that it has produced by now: {"city": key}.

load("lib/cities.star", "ruled_city")

callable_by = "players"
read_only = True

def run(ctx, args):
    city = ruled_city(ctx, args)
    return city["data"] | city["private"]
