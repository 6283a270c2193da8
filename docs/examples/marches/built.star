# The timer that "build" sets. Saving the city puts the new building on its owner's stream.

load("lib/cities.star", "city_now", "save")

def run(ctx, args):
    city = city_now(ctx, args["city"])
    if city:
        save(ctx, city)
