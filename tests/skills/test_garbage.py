import gc
from contextlib import ExitStack

from stretto import collecting_seldom


def test_collection_stays_rare_until_the_last_of_overlapping_work_ends():
    usual, first = gc.get_threshold(), ExitStack()
    first.enter_context(collecting_seldom())
    with collecting_seldom():
        first.close()
        assert gc.get_threshold() > usual
    assert gc.get_threshold() == usual
