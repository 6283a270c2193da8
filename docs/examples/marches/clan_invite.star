# Invites a player to the clan that you lead: {"player": "bo"}. It arrives on their stream.

load("lib/clans.star", "led_clan")

callable_by = "players"

def run(ctx, args):
    clan, guest = led_clan(ctx)["id"], args["player"]
    if not ctx.cities(guest, limit = 1):
        ctx.reject("landless", "Invite a player who holds a city.")
    ctx.put("invitations", "%s/%s" % (guest, clan), {"clan": clan}, owner = guest)
