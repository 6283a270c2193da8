# Calls a march home: {"from": key, "march": the id that "attack" returned}.

def run(ctx, args):
    if not ctx.can(args["from"], "write"):
        ctx.reject("not_yours", "Recall troops to a city that you rule.")
    stores, march = ctx.city(args["from"])["private"], args["march"]

    # ctx.cancel stops anyone's timer, so first see that the march is this city's.
    troops = stores.get("marches", {}).get(march)
    if not troops or not ctx.cancel(march):
        ctx.reject("no_march", "The city has no such march on the road.")
    ctx.edit(args["from"], private = {"troops": stores["troops"] + troops, "marches": {march: None}})
