# Puts the next level of a building in a city's queue: {"city": key, "building": "mine"}.

load("lib/args.star", "choice")
load("lib/cities.star", "BUILDINGS", "ruled_city", "save", "spend")

callable_by = "players"

GOLD_PER_LEVEL = 20
SECONDS_PER_LEVEL = 30
MAX_LEVEL = 5
MAX_QUEUE = 3

def run(ctx, args):
    city, building = ruled_city(ctx, args), choice(ctx, args, "building", BUILDINGS)
    queue = city["private"]["queue"]
    level = city["data"][building] + len([job for job in queue if job["building"] == building]) + 1
    if len(queue) == MAX_QUEUE:
        ctx.reject("busy", "The builders have %d jobs already." % MAX_QUEUE)
    if level > MAX_LEVEL:
        ctx.reject("complete", "No %s is higher than level %d." % (building, MAX_LEVEL))
    spend(ctx, city, "gold", GOLD_PER_LEVEL * level)

    ready_at = (queue[-1]["ready_at"] if queue else ctx.now) + SECONDS_PER_LEVEL * level
    queue.append({"building": building, "ready_at": ready_at})
    save(ctx, city)
    ctx.schedule(ready_at - ctx.now, "built", {"city": city["key"]}, player = city["owner"])
    return {"level": level, "ready_at": ready_at}
