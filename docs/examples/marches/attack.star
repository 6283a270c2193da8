# Sends troops against a city: {"from": key, "to": key, "troops": 15}.
# The timer "arrive" fights the battle, unless "recall" comes first.

SECONDS_PER_SPOT = 1

def run(ctx, args):
    if not ctx.can(args["from"], "write"):
        ctx.reject("not_yours", "March from a city that you rule.")
    home, target, troops = ctx.city(args["from"]), ctx.city(args["to"]), args["troops"]
    if not target or target["owner"] == home["owner"]:
        ctx.reject("no_target", "March against another player's city.")
    if type(troops) != "int" or troops < 1 or troops > home["private"]["troops"]:
        ctx.reject("bad_amount", "Send at least one of the city's troops, and no more than it has.")

    here, there = home["position"], target["position"]
    seconds = SECONDS_PER_SPOT * max(abs(here["x"] - there["x"]), abs(here["y"] - there["y"]))
    march = ctx.schedule(seconds, "arrive", {"from": home["key"], "to": target["key"], "troops": troops, "lord": home["owner"]})
    ctx.edit(home["key"], private = {"troops": home["private"]["troops"] - troops, "marches": {march: troops}})
    return {"march": march, "arrives_at": ctx.now + seconds}
