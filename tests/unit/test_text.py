import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_switchboard.text.decoding import decoded
from dsh_switchboard.text.inert import code_block, escape, one_line
from dsh_switchboard.text.markdown import render
from dsh_switchboard.text.rich import RichText
from dsh_switchboard.text.screen import Screen
from dsh_switchboard.text.secrets import Secrets
from dsh_switchboard.text.split import Limit, split

MARKUP = [
    "**",
    "*",
    "_",
    "`",
    "```\n",
    "~~",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "1. ",
    "# ",
    "|",
    "|-|\n",
    "[",
    "](",
    ")",
    " ",
]
WORDS = ["word", "鲸鱼", "😀", "<b>", "https://a.example/x", "👩‍👩‍👧"]
markdown = st.lists(st.sampled_from(MARKUP + WORDS), max_size=60).map("".join)


def styled(rich):
    return [(span.style, rich.text[span.start : span.end], span.value) for span in rich.spans]


@pytest.mark.parametrize(
    "text",
    [
        "List<String> and <div>\nblock</div>",
        "a || b || c",
        "2*3*4 in __init__.py and snake_case_name",
        r"C:\Users\me",
        "[1]: https://a.example/definition",
        ">" * 200 + " deep",
        "#",
    ],
)
def test_what_is_not_markup_stays_as_written(text):
    assert render(text) == RichText(text)


def test_markup_becomes_spans():
    rich = render("# Title\n**bold *both*** [site](https://a.example) `x`\n\n```py\ny\n```\n> said")
    assert rich.text == "Title\n\nbold both site x\n\ny\n\nsaid"
    assert styled(rich) == [
        ("bold", "Title", ""),
        ("bold", "bold both", ""),
        ("italic", "both", ""),
        ("link", "site", "https://a.example"),
        ("code", "x", ""),
        ("pre", "y", "py"),
        ("quote", "said", ""),
    ]


def test_a_link_that_is_not_to_the_web_is_shown_and_not_linked():
    assert render("[me](tg://user?id=1) [file](src/文件.py)") == RichText(
        "me (tg://user?id=1) file (src/文件.py)"
    )


def test_lists_keep_their_numbers_and_depth():
    assert render("3. three\n7. seven\n   - inner").text == "3. three\n7. seven\n   • inner"


def test_a_table_is_a_grid_when_narrow_and_records_when_wide():
    assert styled(render("a|名称\n-|-\n10|x")) == [("pre", "a   名称\n──  ────\n10  x", "")]
    assert render(f"a|b\n-|-\n1|{'long ' * 20}end").text == f"a: 1\nb: {'long ' * 20}end"
    assert "surplus" in render("a|b\n-|-\n1|2|surplus").text


@given(markdown)
def test_rendering_loses_no_word(text):
    rich = render(text)
    kept = rich.text + "".join(span.value for span in rich.spans)
    assert kept.count("word") >= text.count("word")
    assert all(0 <= span.start < span.end <= len(rich.text) for span in rich.spans)


@given(markdown, st.integers(8, 60), st.sampled_from(["utf-8", "utf-16-le"]), st.integers(4, 8))
def test_splitting_loses_nothing_and_keeps_every_limit(text, size, encoding, spans):
    rich, limit = render(text), Limit(size, encoding, spans)
    parts = list(split(rich, limit))
    assert "".join("".join(part.text for part in parts).split()) == "".join(rich.text.split())
    for part in parts:
        assert part.text.strip() and limit.measure(part.text) <= size and len(part.spans) <= spans
        assert all(0 <= span.start < span.end <= len(part.text) for span in part.spans)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("x" * 20, ["x" * 20]),
        ("x" * 21, ["x" * 20, "x"]),
        ("First one. Two\n\nThird one", ["First one. Two", "Third one"]),
        ("A sentence. Then more words", ["A sentence.", "Then more words"]),
        ("x" * 16 + "👩‍👩‍👧", ["x" * 16, "👩‍👩‍👧"]),
        ("Intro\n```\nline 1\nline 2\nline 3\n```", ["Intro", "line 1\nline 2\nline 3"]),
    ],
)
def test_cuts_fall_where_a_reader_would_make_them(text, parts):
    assert [part.text for part in split(render(text), Limit(20))] == parts


@given(markdown | st.text(st.characters(exclude_categories=["C"])))
def test_escaped_text_renders_as_itself(text):
    assert render(f"({escape(text)})") == RichText(f"({one_line(text)})")


@given(markdown.filter(lambda text: text.strip() and "\u200d" not in text))
def test_nothing_breaks_out_of_a_code_block(text):
    assert styled(render(code_block(text))) == [("pre", text, "")]


def test_a_secret_is_masked_even_while_it_is_being_written():
    secrets = Secrets(["sk-0123456789", "none"])
    assert secrets.mask("none but sk-0123456789") == "none but " + "•" * 13
    assert secrets.mask_unfinished("it is sk-012345678") == "it is "
    assert secrets.mask_unfinished("it is") == "it is"


def test_a_draft_that_opens_with_a_blocked_word_shows_none_of_it():
    word = "内部项目代号"
    assert {Screen((), [word]).mask_unfinished(word[:size]) for size in range(len(word) + 1)} == {""}


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gbk", ["你好", "好", "报告.txt", "Re: 发票", "收到，谢谢！"]),
        ("cp1252", ["café olé", "Müller", "São João"]),
        ("cp1251", ["Привет", "да", "отчёт.txt"]),
        ("big5", ["你好", "中文"]),
        ("utf-8", ["café", "你好", ""]),
        ("utf-16", ["hi", "你好"]),
    ],
)
def test_a_few_words_are_read_as_they_were_saved(encoding, texts):
    assert [decoded(text.encode(encoding)) for text in texts] == texts


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff"), min_size=40))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decoded(text.encode()) == text
