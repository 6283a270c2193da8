# Pays a member's city from the treasury of the clan that you lead: {"to": key, "gold": 10}.

load("lib/args.star", "amount")
load("lib/cities.star", "city_now", "save")
load("lib/clans.star", "change_treasury", "led_clan")

callable_by = "players"

def run(ctx, args):
    clan, city, gold = led_clan(ctx), city_now(ctx, args.get("to")), amount(ctx, args, "gold")
    if not city or city["owner"] not in clan["members"]:
        ctx.reject("no_target", "Name the city of a member.")
    city["private"]["gold"] += gold
    save(ctx, city)
    return change_treasury(ctx, clan, -gold)
