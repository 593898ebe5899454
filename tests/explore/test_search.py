"""The guide and the shrinker, without a program."""

from random import Random

from termverify.explore.oracles import Bug
from termverify.explore.picking import Guide
from termverify.explore.shrinking import Shrinker, same_bug
from termverify.explore.walk import Candidate
from termverify.transcript.inputs import Resize, Text


def shrunk(moves, fails):
    def recurs(tried):
        return Candidate(None, tried, (), None) if fails(tried) else None

    assert fails(moves)
    return Shrinker(recurs(tuple(moves)), recurs, Resize(80, 24)).shrink().moves


def test_moves_that_undo_each_other_are_dropped_together():
    def fails(moves):
        text = "".join(move.text for move in moves)
        return text.endswith("x") and "a" in text and text.count("(") == text.count(")")

    assert shrunk(list(map(Text, "((a(b)c))x")), fails) == (Text("a"), Text("x"))


def test_a_size_ends_at_the_edge_of_the_bug():
    def fails(moves):
        return any(move.columns < 23 for move in moves)

    assert shrunk([Resize(100, 3), Resize(10, 40)], fails) == (Resize(22, 24),)


def test_text_is_shortened():
    assert shrunk([Text("ab界ba")], lambda moves: "界" in str(moves)) == (Text("界"),)


def test_hangs_that_begin_at_one_odd_size_are_one_bug():
    def same(first, second):
        found = (Candidate(Bug("hang", "hang"), each, each, None) for each in (first, second))
        return same_bug(*found, Resize(80, 24))

    a, b, narrow, any_size = Text("a"), Text("b"), Resize(9, 24), Resize(79, 24)
    assert same((narrow, a), (b, narrow))
    assert not same((narrow, a), (b, Resize(80, 2)))
    assert not same((any_size, a), (b, any_size))
    assert not same((a,), (b,))


def test_the_guide_climbs_a_ladder_on_which_each_wrong_move_starts_again():
    way, guide, rng = [3, 5, 2, 0, 1, 4, 4, 2], Guide(), Random(1)
    rung, history = 0, []
    for _ in range(300):
        history.append(guide.novel(rung, history, range(6), rng))
        before, rung = rung, rung + 1 if history[-1] == way[rung] else 0
        guide.learn(before, history, rung)
        if rung == len(way):
            break
    assert rung == len(way)
