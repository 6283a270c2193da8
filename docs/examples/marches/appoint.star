# Names the stewards of a city: {"city": key, "stewards": ["bo"]}.
# They see its stores, and may build, send gold and attack from it.

callable_by = "players"

def run(ctx, args):
    if not ctx.can(args.get("city"), "manage"):
        ctx.reject("not_yours", "Only a city's owner appoints its stewards.")
    ctx.set_acl(args["city"], write = ["player:" + steward for steward in args["stewards"]])
