# Moves gold between two cities: {"city": key, "to": key, "gold": 10}.

load("lib/args.star", "amount")
load("lib/cities.star", "ruled_city", "save", "spend")
load("lib/sight.star", "target_of")

callable_by = "players"

def run(ctx, args):
    home, gold = ruled_city(ctx, args), amount(ctx, args, "gold")
    other = target_of(ctx, home, args)
    spend(ctx, home, "gold", gold)
    other["private"]["gold"] += gold
    save(ctx, home)
    save(ctx, other)
    return {"left": home["private"]["gold"]}  # and nothing of the other city's: the player sees this
