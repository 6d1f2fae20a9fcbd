from pathlib import Path

import pandas as pd

FILES = Path(__file__).parents[3] / "r_reference" / "files"


def make_calls(rng, sample):
    x = sample.mixed_items
    long = pd.DataFrame({"who": [1, 1, 2], "item": ["a", "b", "a"], "score": [0, 1, 1]})
    return {
        "bring_bilog": {"file": FILES / "bilog.PAR"},
        "bring_flexmirt": {"file": FILES / "mixed-prm.txt"},
        "bring_parscale": {"file": FILES / "parscale-graded.PAR"},
        "read_r": {"path": "saved.rds"},
        "read_table": {"path": "saved.csv"},
        "to_wide": {"long": long, "person": "who", "item": "item", "response": "score"},
        "write_flexmirt": {"x": x, "file": "items.txt", "rePar": False},
        "write_rds": {"result": x, "path": "items.rds"},
    }
