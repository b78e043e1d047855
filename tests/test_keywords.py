import random

import pytest

from portkit.keywords import KeywordSet, find_words


@pytest.mark.parametrize(
    ("keywords", "text", "expected"),
    [
        (["Task", "TaskList", "x"], "a TaskList", {"TaskList"}),
        (["résumé", "docs"], "😀 the résumé, docs", {"résumé", "docs"}),
        (["docs"], b"\xff docs", {"docs"}),
        (["docs"], "\ud800 docs", {"docs"}),
        (["docs"], "Docs", set()),
        ([], "docs", set()),
    ],
)
def test_keywords_are_found_in_text_and_bytes(keywords, text, expected):
    assert KeywordSet(keywords).find_keywords(text) == expected
    assert KeywordSet(keywords).occurs_in(text) == bool(expected)


def test_empty_keyword_occurs_in_every_text():
    assert KeywordSet(["", "docs"]).occurs_in("other")
    assert KeywordSet(["", "docs"]).find_keywords("docs") == {"", "docs"}


def test_find_words_equals_filtering_every_word():
    generator = random.Random(1)
    for _ in range(2000):
        text = "".join(generator.choices("ab./$ \n\t\u00a0\u2028\x1c😀", k=generator.randrange(24)))
        expected = {word for word in text.split() if "/" in word or "." in word[:-1]}
        assert find_words(text, "/", r"\.\S") == expected


def test_select_words_equals_filtering_every_word():
    generator, keywords = random.Random(1), ["./", "abé"]
    for _ in range(2000):
        text = "".join(generator.choices(["ab", "é", ".", "/", " ", "\n", "😀"], k=generator.randrange(24)))
        expected = {word for word in text.split() if any(keyword in word for keyword in keywords)}
        assert set(KeywordSet(keywords).select_words(text).split()) == expected
