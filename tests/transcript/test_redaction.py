import json
import random
import unicodedata

import pytest
import yaml

from termverify.launch import Constraints
from termverify.transcript.inputs import ENTER, Clipboard, Paste, Text, quote
from termverify.transcript.model import Aborted, Diagnostic, Exchange, Receipt, Subject, Transcript
from termverify.transcript.observation import (
    Event,
    Excerpt,
    FileState,
    Frame,
    Observation,
    Region,
    Span,
    Style,
)
from termverify.transcript.redaction import Redactor

BOLD = Style(bold=True)


def transcript(*exchanges, text="plain"):
    receipt = Receipt("seed", "delivered", text, text, {"channel": "spawn-env", "env": {"A": text}})
    return Transcript(
        "run",
        Subject("terminal", text, "build", text),
        Constraints(writable=(text,)),
        (receipt,),
        exchanges,
        Aborted("broke", text, {"traceback": text}),
    )


def everywhere(text):
    seen = Observation(
        frame=Frame((text,), 80, 1),
        title=text,
        output=Excerpt(text),
        files={text: FileState(True, Excerpt(text))},
        state={text: [text]},
        events=(Event(text, text),),
        regions=(Region(text, text, 0, 0, 1, 1),),
        focus=text,
        mode=text,
    )
    exchange = Exchange(Paste(text), seen, (Diagnostic(text, text, [text]),), {"screen": text})
    return transcript(exchange, text=text)


@pytest.mark.parametrize(
    ("secrets", "text", "hidden"),
    [
        (["hunter2"], "a hunter2 b", "a ••••••• b"),
        (["hunter2"], "│ hunt  │\n│ er2 │", "│ ••••  │\n│ ••• │"),
        (["two words"], "two\nwords, two words", "•••\n•••••, •••••••••"),
        (["abcd", "cdef"], "abcdefg", "••••••g"),
        (["abab"], "ababab", "••••••"),
        (["name1"], "C:\\name1", "C:\\•••••"),
        (["hunter2"], '"hun\\nter2"', '"•••\\n••••"'),
        (["first line\nsecond line"], "second line", "•••••••••••"),
        ([""], "text", "text"),
    ],
)
def test_reports_get_a_dot_for_each_character(secrets, text, hidden):
    assert Redactor(secrets, {}).hide(text) == hidden


@pytest.mark.parametrize(
    "spell",
    [quote, json.dumps, repr, lambda text: yaml.dump(text, default_style='"').strip()],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_every_spelling_is_found(spell, form):
    secret = 'pé"\\\n界😀'
    spelled = spell(unicodedata.normalize(form, secret))
    assert set(Redactor([secret], {}).hide(spelled)[1:-1]) == {"•"}


def test_reports_keep_paths():
    assert Redactor(["x1"], {"/tmp/a/b": "<root>"}).hide("/tmp/a/b") == "/tmp/a/b"


def test_a_wrapped_secret_becomes_pieces_and_spans_follow():
    frame = Frame(("pw hunt", "er2 ok"), 7, 2, ((0, 0),), ((), (Span(4, 6, BOLD),)))
    redactor = Redactor(["hunter2"], {})
    assert redactor.hide_frame(frame) == frame._replace(lines=("pw ••••", "••• ok"))
    stored = redactor.redact_frame(frame)
    assert stored.lines == ("pw <secret:1:0-4>", "<secret:1:4-7> ok")
    assert stored.spans == ((), (Span(15, 17, BOLD),))


def test_every_string_is_redacted_and_restored():
    redactor = Redactor(["hunter2"], {})
    stored = redactor.redact(everywhere("is hunter2"))
    assert stored == everywhere("is <secret:1>")
    assert redactor.restore(stored) == everywhere("is hunter2")


def test_vocabulary_is_left_alone():
    stored = Redactor(["spawn-env", "paste", "seed"], {}).redact(everywhere("x"))
    assert stored == everywhere("x")


def test_a_number_in_the_state_is_a_secret_too():
    redactor = Redactor(["4711"], {})
    original = transcript(Exchange(None, Observation(state=[4711, 47115.5, "4711", 3])))
    stored = redactor.redact(original)
    assert "4711" not in repr(stored)
    assert redactor.restore(stored) == original


def test_a_secret_typed_key_by_key_shows_in_no_input_or_echo():
    secret = "QZXJK"
    original = transcript(
        *(
            Exchange(Text(key), Observation(Frame((secret[:n],), 9, 1), output=Excerpt(key)))
            for n, key in enumerate(secret, 1)
        ),
        Exchange(ENTER, None),
    )
    redactor = Redactor([secret], {})
    stored = redactor.redact(original)
    assert not set("ZXJK") & set(repr(stored).replace("Key", ""))
    assert redactor.restore(stored) == original


def test_clipboard_text_is_never_stored():
    stored = Redactor([], {}).redact(transcript(Exchange(Clipboard("mine"), None)))
    assert stored.exchanges[0].input == Clipboard("<clipboard>")
    assert Redactor([], {}).hide_chunks(["\x1b]52;c;bW", "lu\x07"]) == ["\x1b]52;c;••", "••\x07"]


def test_roots_of_equal_length_redact_alike():
    def stored(run):
        paths = {f"/tmp/{run}": "<run>", f"/tmp/{run}/root": "<root>", "/app": "<here>"}
        line = f"in /tmp/{run}/root/a"
        frame = Frame((line[:15], line[15:], "/app /apple"), 15, 3, ((0, 0),))
        return Redactor([], paths).redact_frame(frame)

    assert stored("abcde") == stored("vwxyz")
    assert stored("abcde").unwrapped() == ["in <root>/a", "<here> /apple"]


def test_chunks_hide_a_secret_across_writes_and_colours():
    chunks = ["pw hu", "n\x1b[1", "mter\x1b[0m", "2!", "\x1b]0;hunter2\x07"]
    assert Redactor(["hunter2"], {}).hide_chunks(chunks) == [
        *("pw ••", "•\x1b[1", "m•••\x1b[0m", "•!", "\x1b]0;•••••••\x07")
    ]


@pytest.mark.parametrize("seed", range(5))
def test_restoring_undoes_redaction_exactly(seed):
    rng = random.Random(seed)
    secrets = ["QZ XJ", "XJé", "Q\nQ"]
    pieces = [*secrets, *"QZXJ \n|", "e\u0301", "<secret:1>", "<secret:lt>", "<secret:number>", "<"]
    redactor = Redactor(secrets, {})

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(0, 8)))

    def spans():
        edges = sorted(rng.sample(range(30), 4))
        return (Span(*edges[:2], BOLD), Span(*edges[2:], BOLD))

    def exchange():
        frame = Frame((text(), text()), 80, 2, (), (spans(), spans()))
        return Exchange(Text(text()), Observation(frame, output=Excerpt(text()), state=[text()]))

    for _ in range(60):
        original = transcript(exchange(), exchange(), exchange())
        stored = redactor.redact(original)
        assert not any(repr(secret)[1:-1] in repr(stored) for secret in secrets)
        assert redactor.restore(stored) == original
