# Takes an offer: {"offer": its key}. A seller takes their own back for nothing.

load("lib/inbox.star", "send")
load("lib/items.star", "give")

callable_by = "players"

def run(ctx, args):
    offer = ctx.record("offers", args.get("offer"))
    if not offer:
        ctx.reject("gone", "That offer has been taken.")
    seller, item, price = offer["owner"], offer["data"]["item"], offer["data"]["price"]
    ctx.delete("offers", offer["key"])
    give(ctx, ctx.player, item)
    if seller == ctx.player:
        return

    if ctx.stats(ctx.player)["gems"] < price:
        ctx.reject("too_poor", "That costs %d gems." % price)
    ctx.add_stats({"gems": -price})
    ctx.add_stats({"gems": price}, player = seller)
    send(ctx, seller, "sold", item = item, price = price)
