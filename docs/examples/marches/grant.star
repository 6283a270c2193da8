# Credits gems that a player has paid for: {"gems": 100}. Only the studio's own server may
# call it. That names the player, and sends the payment's id as the Idempotency-Key.

load("lib/args.star", "amount")

def run(ctx, args):
    ctx.add_stats({"gems": amount(ctx, args, "gems")})
