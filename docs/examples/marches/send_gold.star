# Moves gold between two cities: {"from": key, "to": key, "gold": 10}.

def run(ctx, args):
    if not ctx.can(args["from"], "write"):
        ctx.reject("not_yours", "Send gold from a city that you rule.")
    home, other, gold = ctx.city(args["from"]), ctx.city(args["to"]), args["gold"]
    if not other or other["key"] == home["key"]:
        ctx.reject("no_target", "Send it to another city.")

    # Arguments are whatever the player typed: -10 would be theft.
    if type(gold) != "int" or gold < 1:
        ctx.reject("bad_amount", "Send a whole number of coins, at least 1.")
    if home["private"]["gold"] < gold:
        ctx.reject("too_poor", "The city has less gold than that.")

    left = home["private"]["gold"] - gold
    ctx.edit(home["key"], private = {"gold": left})
    ctx.edit(other["key"], private = {"gold": other["private"]["gold"] + gold})
    return {"left": left}  # and nothing of the other city's: the player sees this
