"""The first damaged files of `fuzz.py`, and those that a longer run has failed on."""

import pytest

from tests.fuzz import READERS, is_read

FAILED = {"labels": [(1, 10001), (2, 141700)], "ratings": [(1, 419)], "models": [(1, 1025), (2, 1739)]}  # seed, number


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_in_one_line(reader):
    files = [(1, number) for number in range(80)] + FAILED.get(reader, [])
    assert {is_read(reader, *file) for file in files} == {True, False}
