from pyirtq import load_lsat6, load_rating_panel


def test_lsat6_has_the_published_totals():
    scores = load_lsat6()
    assert scores.sum().tolist() == [924, 709, 553, 763, 870]
    assert scores.sum(axis=1).value_counts().sort_index().tolist() == [3, 20, 85, 237, 357, 298]


def test_each_call_returns_a_new_table():
    panel = load_rating_panel()
    panel["est"] = 0
    assert load_rating_panel()["est"].tolist() == list(range(300, 651, 25))
