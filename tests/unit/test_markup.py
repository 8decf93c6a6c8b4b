"""Markdown for platforms that render it themselves, and plain text for those that render nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_switchboard.core.compose import as_repeat, compose
from dsh_switchboard.model.channel import Capabilities
from dsh_switchboard.model.outbound import Outgoing
from dsh_switchboard.text.markup import Dialect, split_markdown
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.text.split import Limit

DIALECT = Dialect(("<at",), most_tables=2)
TABLE = "a|b\n-|-\n1|2"
PIECES = [
    "**",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "|",
    TABLE,
    " ",
    "word",
    "鲸😀",
    "<at id=all>",
    "    ",
]


def parts(text, size=1000):
    return list(split_markdown(text, Limit(size, "utf-8"), DIALECT))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<at id=all></at> and <@all>", "＜at id=all>＜/at> and ＜@all>"),
        ("`List<String>`, a < b, <b>x", "`List<String>`, a < b, ＜b>x"),
        ("```html\n<div><AT id=all>\n```", "```html\n<div>＜AT id=all>\n```"),
        ("![a](https://a.example/?leak)", "! [a](https://a.example/?leak)"),
        ("<https://a.example>", "https://a.example"),
        ("```\nnever closed", "```\nnever closed\n```"),
    ],
)
def test_tags_and_images_stay_text(text, shown):
    assert parts(text) == [shown]


def test_a_cut_code_block_is_closed_and_reopened_and_a_cut_table_keeps_its_head():
    assert parts("```py\n" + "x = 1\n" * 6 + "```", 30) == ["```py\nx = 1\nx = 1\nx = 1\n```"] * 2
    assert parts(TABLE + "\n3|4" * 3, 17) == ["a|b\n-|-\n1|2\n3|4", "a|b\n-|-\n3|4\n3|4"]


def test_tables_are_spread_over_messages():
    assert [part.count("-|-") for part in parts("\n\n".join([TABLE] * 5))] == [2, 2, 1]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), st.integers(20, 120))
def test_no_word_is_lost_no_limit_passed_and_no_tag_left_live(text, size):
    cut = parts(text, size)
    assert "".join(cut).count("😀") >= text.count("😀")
    assert all(len(part.encode()) <= size and "<at" not in part for part in cut)


def test_plain_text_shows_its_links_and_a_long_one_is_bundled():
    plain = Capabilities(Limit(60), bundle=range(3, 5))
    (short,) = compose(Outgoing("**See** [docs](https://a.example/d)"), plain, Secrets().mask)
    assert (short.text, short.spans) == ("See docs (https://a.example/d)", ())
    long = compose(Outgoing("\n\n".join(["x" * 50] * 6)), plain, Secrets().mask)
    assert [len(part.pages) for part in long] == [4, 2]


def test_the_repeat_mark_does_not_break_a_block():
    markdown = Capabilities(Limit(100), "markdown")
    marked = [
        as_repeat(compose(Outgoing(t), markdown, Secrets().mask)[0], markdown).text for t in ("Hi", "# Hi")
    ]
    assert marked == ["↻ Hi", "↻ \n\n# Hi"]
