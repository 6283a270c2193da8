# Sends troops against a city, or to one of your own: {"city": key, "to": key, "troops": 15}.
# The defender gets an alert. The timer "arrive" fights the battle, unless "recall" comes first.

load("lib/args.star", "amount")
load("lib/armies.star", "SECONDS_PER_SPOT", "set_out")
load("lib/cities.star", "ruled_city", "save", "spend")
load("lib/sight.star", "distance", "target_of")

callable_by = "players"

def run(ctx, args):
    home, troops = ruled_city(ctx, args), amount(ctx, args, "troops")
    target = target_of(ctx, home, args)
    spend(ctx, home, "troops", troops)
    save(ctx, home)
    return set_out(ctx, home["owner"], home["key"], target, troops, SECONDS_PER_SPOT * distance(home, target))
