# Runs for a player who is about to be erased, as "on_erase" in the settings asks. The erasure
# itself takes their cities, records and timers. This tells those who would wait for them.

load("lib/armies.star", "call_off")
load("lib/clans.star", "remove_member")

def run(ctx, args):
    for march in ctx.records("marches", owner = ctx.player):
        call_off(ctx, march)
    if ctx.clan():
        remove_member(ctx, ctx.clan(), ctx.player)
