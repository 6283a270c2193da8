# Accepts an invitation: {"clan": "oaks"}. Calls are serializable, so two players cannot take the last place.

load("lib/clans.star", "MAX_MEMBERS", "check_clanless")

callable_by = "players"

def run(ctx, args):
    check_clanless(ctx)
    invitation = ctx.record("invitations", "%s/%s" % (ctx.player, args["clan"]))
    clan = invitation and ctx.clan(invitation["data"]["clan"])
    if not clan:
        ctx.reject("not_invited", "No such clan has invited you.")
    if clan["size"] >= MAX_MEMBERS:
        ctx.reject("clan_full", "A clan has at most %d members." % MAX_MEMBERS)
    ctx.delete("invitations", invitation["key"])
    ctx.add_member(clan["id"], ctx.player)
