# Takes the lead of your clan from a leader who has lost every city: {}.

load("lib/clans.star", "own_clan")

callable_by = "players"

def run(ctx, args):
    clan = own_clan(ctx)
    if ctx.cities(clan["leader"], limit = 1):
        ctx.reject("has_leader", "The leader still holds a city.")
    ctx.name_leader(clan["id"], ctx.player)
