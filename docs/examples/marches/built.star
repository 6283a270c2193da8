# The timer that "build" sets. The work is done for whoever holds the city by now.

TROOPS_PER_LEVEL = 10

def run(ctx, args):
    city = ctx.city(args["city"])
    if city and "ready_at" in city["data"]:
        ctx.edit(
            city["key"],
            data = {"barracks": city["data"]["barracks"] + 1, "ready_at": None},
            private = {"troops": city["private"]["troops"] + TROOPS_PER_LEVEL},
        )
