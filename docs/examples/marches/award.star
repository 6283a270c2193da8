# Pays the week's greatest conquerors as each week ends, in UTC. An admin calls it once, with {}, and
# from then on it sets its own timer. A week with a record has its timer, so no call can set a second.

load("lib/inbox.star", "send")

PRIZE_GEMS = 100
WEEK = 7 * 24 * 3600
FIRST_MONDAY = 4 * 24 * 3600  # of 1970

def run(ctx, args):
    if ctx.timer:
        pay(ctx, args["week"])

    week = ctx.leaderboard("conquests", period = "week", limit = 1)["period"]
    if not ctx.record("prizes", week):
        ctx.put("prizes", week, {})
        ctx.schedule(WEEK - (ctx.now - FIRST_MONDAY) % WEEK, "award", {"week": week}, player = "")

def pay(ctx, week):
    # The timer names its week, so it pays the right one even if it fires late.
    leaders = ctx.leaderboard("conquests", period = week, limit = 10)["entries"]
    winners = [entry["player"] for entry in leaders if entry["rank"] == 1 and ctx.cities(entry["player"], limit = 1)]
    for winner in winners:
        gems = PRIZE_GEMS // len(winners)
        ctx.add_stats({"gems": gems}, player = winner)
        send(ctx, winner, "prize", week = week, gems = gems)
    ctx.put("prizes", week, {"winners": winners})
