# Founds a clan, with an empty treasury: {"clan": "oaks"}.

load("lib/clans.star", "check_clanless")

callable_by = "players"

def run(ctx, args):
    check_clanless(ctx)
    if ctx.clan(args["clan"]):
        ctx.reject("taken", "There is a clan of that name.")
    ctx.found_clan(args["clan"])
    ctx.put("treasuries", args["clan"], {"gold": 0}, acl = {"read": ["clan:" + args["clan"]]})
