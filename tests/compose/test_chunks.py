from itertools import count

import pytest

from stretto.compose.chunks import chunked


@pytest.mark.parametrize(
    ("length", "chunks"), [(0, []), (1, [[0]]), (4, [[0, 1], [2, 3]]), (3, [[0, 1], [2]])]
)
def test_every_item_comes_once_and_no_chunk_is_empty(length, chunks):
    assert list(chunked(range(length), 2)) == chunks


def test_no_item_is_taken_before_its_chunk_is():
    numbers = count()
    assert next(chunked(numbers, 2)) == [0, 1]
    assert next(numbers) == 2
