# Leaves your clan: {}. Its leader may expel another member: {"player": "bo"}.

load("lib/clans.star", "led_clan", "own_clan", "remove_member")

callable_by = "players"

def run(ctx, args):
    leaving = args.get("player", ctx.player)
    remove_member(ctx, own_clan(ctx) if leaving == ctx.player else led_clan(ctx), leaving)
