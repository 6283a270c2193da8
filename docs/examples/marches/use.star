# Uses up an item in a city: {"city": key, "item": "chest"}.

load("lib/args.star", "choice")
load("lib/cities.star", "ruled_city", "save")
load("lib/items.star", "ITEMS", "take")

callable_by = "players"

def run(ctx, args):
    city, item = ruled_city(ctx, args), choice(ctx, args, "item", ITEMS)
    take(ctx, ctx.player, item)
    good, count = ITEMS[item]
    city["private"][good] += count
    save(ctx, city)
