# A message is a record that its reader owns, so it arrives on their stream and on no other player's.

load("lib/keys.star", "in_order")

KEPT = 50

def send(ctx, player, kind, **details):
    newest = ctx.records("inbox", owner = player, reverse = True, limit = 1)
    number = newest[0]["data"]["number"] + 1 if newest else 1
    ctx.put("inbox", _key(player, number), dict(details, kind = kind, number = number, time = ctx.now), owner = player)
    if number > KEPT:
        ctx.delete("inbox", _key(player, number - KEPT))

def _key(player, number):
    return "%s/%s" % (player, in_order(number))
