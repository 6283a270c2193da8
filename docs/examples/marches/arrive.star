# The timer that "attack" sets. The larger army wins, and loses as many as the other had.

def run(ctx, args):
    # Much can happen on the road: either city may be gone, or have changed hands.
    if ctx.city(args["from"]):
        ctx.edit(args["from"], private = {"marches": {ctx.timer: None}})
    target, troops = ctx.city(args["to"]), args["troops"]
    if not target:
        return "ruins"

    garrison = target["private"]["troops"]
    if target["owner"] == args["lord"]:
        ctx.edit(target["key"], private = {"troops": garrison + troops})
        return "reinforced"
    ctx.edit(target["key"], private = {"troops": abs(garrison - troops)})
    if troops <= garrison:
        return "repelled"

    ctx.transfer(target["key"], args["lord"])  # with its gold, and without its stewards
    ctx.add_stats({"conquests": 1}, player = args["lord"])
    return "conquered"
