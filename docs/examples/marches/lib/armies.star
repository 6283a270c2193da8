# A march is a timer, and a record under the timer's id. Both belong to the lord whose troops
# they are, even if a steward gave the order, so erasing a player takes only their own armies.

load("lib/inbox.star", "send")

SECONDS_PER_SPOT = 2

def set_out(ctx, lord, home, target, troops, seconds):
    """Starts a march against a city, or to it if it is the lord's. Home is the key to fall back on, or None."""
    id, arrives_at = ctx.schedule(seconds, "arrive", player = lord), ctx.now + seconds
    march = {"home": home, "to": target["key"], "troops": troops, "left_at": ctx.now, "arrives_at": arrives_at}
    ctx.put("marches", id, march, owner = lord)
    if target["owner"] != lord:
        send(ctx, target["owner"], "alert", march = id, city = target["key"], attacker = lord, arrives_at = arrives_at)
    return {"march": id, "arrives_at": arrives_at}

def call_off(ctx, march):
    """Ends a march, and tells the defender. Returns whether it was still on the road."""
    if not ctx.cancel(march["key"]):
        return False
    ctx.delete("marches", march["key"])
    target = ctx.city(march["data"]["to"])
    if target and target["owner"] != march["owner"]:
        send(ctx, target["owner"], "recalled", march = march["key"])
    return True

def turn_back(ctx, march):
    """Sends a march's troops home, which takes as long as they have walked. With no home, they disband."""
    home = ctx.city(march["data"]["home"])
    if home:
        return set_out(ctx, march["owner"], None, home, march["data"]["troops"], ctx.now - march["data"]["left_at"])
    return None
