# A call's arguments are whatever the player typed. A gift of -10 gold would be theft.

def amount(ctx, args, name, most = 1000000):
    value = args.get(name)
    if type(value) != "int" or value < 1 or value > most:
        ctx.reject("bad_amount", "%s must be a whole number from 1 to %d." % (name, most))
    return value

def choice(ctx, args, name, choices):
    value = args.get(name)
    if value not in list(choices):
        ctx.reject("bad_choice", "%s must be one of: %s." % (name, ", ".join(choices)))
    return value
