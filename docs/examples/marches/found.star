# Founds a city: {"at": any key, "name": "Oakford", "from": the city that pays}.
# A player's first city is free, and comes with a purse and a garrison.

COST = 50

def run(ctx, args):
    # The stat outlives the city, so losing it earns no second purse.
    if ctx.stats(ctx.player)["cities founded"] == 0:
        stores = {"gold": 100, "troops": 10}
    else:
        payer = ctx.city(args.get("from", ""))
        if not payer or payer["owner"] != ctx.player:
            ctx.reject("not_yours", "Pay for it from a city of your own.")
        if payer["private"]["gold"] < COST:
            ctx.reject("too_poor", "A new city costs %d gold." % COST)
        ctx.edit(payer["key"], private = {"gold": payer["private"]["gold"] - COST})
        stores = {"gold": 0, "troops": 0}

    key = ctx.place(args["at"], args["name"], data = {"barracks": 0}, private = stores, owner = ctx.player)
    ctx.add_stats({"cities founded": 1})
    return {"key": key}
