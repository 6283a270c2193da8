# Calls a march home: {"city": the one that it left, "march": the id that "attack" returned}.

load("lib/armies.star", "call_off", "turn_back")
load("lib/cities.star", "ruled_city")

callable_by = "players"

def run(ctx, args):
    home, march = ruled_city(ctx, args), ctx.record("marches", args.get("march"))

    # A script can stop anyone's timer, so first see that the march is this city's.
    ours = march and march["owner"] == home["owner"] and march["data"]["home"] == home["key"]
    if not ours or not call_off(ctx, march):
        ctx.reject("no_march", "The city has no such march on the road.")
    return turn_back(ctx, march)
