import doctest
import re
from pathlib import Path

from miner import Query

PAGE = Path(__file__).parents[2] / "docs" / "queries.md"


def test_the_examples_give_what_the_page_shows():
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False)
    assert attempted > 20
    assert not failed


def test_the_page_lists_every_field():
    listed = re.findall(r"^\| `(\w+)` \|", PAGE.read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(Query.model_fields)
