# A clan's treasury is a record with no owner, so it outlasts any member. Its ACL shows it to the clan.

MAX_MEMBERS = 5

def check_clanless(ctx):
    if ctx.clan():
        ctx.reject("in_clan", "Leave your clan first.")

def own_clan(ctx):
    return ctx.clan() or ctx.reject("no_clan", "You are in no clan.")

def led_clan(ctx):
    clan = own_clan(ctx)
    if clan["leader"] != ctx.player:
        ctx.reject("not_leader", "Only the clan's leader may do that.")
    return clan

def remove_member(ctx, clan, player):
    ctx.expel(clan["id"], player)
    if not ctx.clan(clan["id"]):  # it ends with its last member
        ctx.delete("treasuries", clan["id"])

def change_treasury(ctx, clan, change):
    gold = ctx.record("treasuries", clan["id"])["data"]["gold"] + change
    if gold < 0:
        ctx.reject("too_poor", "The treasury holds less than that.")
    ctx.put("treasuries", clan["id"], {"gold": gold})
    return {"treasury": gold}
