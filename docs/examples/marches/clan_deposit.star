# Moves gold from a city to your clan's treasury: {"city": key, "gold": 10}.

load("lib/args.star", "amount")
load("lib/cities.star", "ruled_city", "save", "spend")
load("lib/clans.star", "change_treasury", "own_clan")

callable_by = "players"

def run(ctx, args):
    clan, city, gold = own_clan(ctx), ruled_city(ctx, args), amount(ctx, args, "gold")
    spend(ctx, city, "gold", gold)
    save(ctx, city)
    return change_treasury(ctx, clan, gold)
