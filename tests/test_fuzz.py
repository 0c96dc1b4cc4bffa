"""The first damaged files of `fuzz.py`, and those that a longer run has failed on."""

import pytest

from tests.fuzz import READERS, is_read

FAILED = {"labels": [10001], "ratings": [419], "models": [1025]}  # their numbers under seed 1


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_in_one_line(reader):
    assert {is_read(reader, 1, number) for number in (*range(80), *FAILED.get(reader, []))} == {True, False}
