# Records are listed in the order of their keys' bytes.

def in_order(number):
    """Spells a number so that keys sort by it."""
    return ("000000000%d" % number)[-9:]
