def checked_map(f, cases):
    return map(f, cases)
