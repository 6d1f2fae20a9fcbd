def make_calls(rng, sample):
    return {"get_config": {}}
