import pytest

from claimboard.api.web.text import exact, in_limited_time, is_web_address, markdown


def test_markdown_is_rendered():
    html = markdown("# Done\n**Fixed** `setup.py`, see https://example.com/pr/1 and README.md\n\n- one")
    assert "<h4>Done</h4>" in html
    assert "<strong>Fixed</strong> <code>setup.py</code>" in html
    assert "<li>one</li>" in html
    assert html.count("<a ") == 1
    assert 'href="https://example.com/pr/1" rel="noopener noreferrer nofollow"' in html


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("<script>alert(1)</script>", "<script"),
        ("<img src=x onerror=alert(1)>", "<img"),
        ("![pixel](https://example.com/pixel.png)", "<img"),
        ("[press](javascript:alert(1))", "href"),
        ("[press](data:image/png;base64,AAAA)", "href"),
        ("[press](vscode://file/etc)", "href"),
        ("| a |\n|--:|\n| b |", "style"),
        ("```x\ncode\n```", "class"),
    ],
)
def test_markdown_runs_and_loads_nothing(text, absent):
    assert absent not in markdown(text)


def test_a_very_long_text_is_shown_whole_but_plain():
    assert markdown("**<b>" * 20_000) == f"<pre>{'**&lt;b&gt;' * 20_000}</pre>"


def test_markdown_hides_no_text():
    assert "deleted" in markdown("All fine.\n\n[note]: /x 'I deleted the backups'")
    assert "deleted" in markdown("All fine. <!-- I deleted the backups -->")


def test_text_for_approval_shows_invisible_characters():
    assert exact("pay <b>\u202e01$") == "pay &lt;b&gt;⟨U+202E⟩01$"


@pytest.mark.parametrize(
    "hidden", ["\U000e0100\U000e0158", "\ufe01", "\u200c\u200d", "\u3164", "\u034f", "\x1b", "\r", "\u2028"]
)
def test_no_message_can_hide_in_text_for_approval(hidden):
    for shown in "Deploy", "Deploy 🚀":
        assert exact(shown + hidden) == shown + "".join(f"⟨U+{ord(each):04X}⟩" for each in hidden)


def test_text_for_approval_keeps_emoji_scripts_and_lines():
    for text in "❤\ufe0f\u200d🔥 ⚠\ufe0f", "می\u200cروم", "one\n\ttwo":
        assert exact(text) == text
    assert exact("one\r\nt\u200dwo") == "one\nt⟨U+200D⟩wo"


def test_only_web_addresses_become_links():
    assert is_web_address("HTTPS://example.com/a?b")
    assert not any(map(is_web_address, ["javascript:alert(1)//https://x", "file:///etc", "", None, 7]))


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("> ", "\n"), ("", "\r")])
def test_a_small_text_cannot_stand_for_a_huge_table(start, end):
    def table(size):
        return "".join(f"{start}{line}{end}" for line in ["|a" * size, "|-" * size, *"x" * size])

    assert markdown(table(3)).count("<td>") == 9
    assert markdown(table(200)).startswith("<pre>")


def test_a_page_that_is_out_of_time_shows_its_texts_as_they_are(monkeypatch):
    monkeypatch.setattr("claimboard.api.web.text.PAGE_SECONDS", 0)
    assert in_limited_time(lambda: markdown("*<b>*")) == "<pre>*&lt;b&gt;*</pre>"
    assert "<em>" in markdown("*<b>*")
