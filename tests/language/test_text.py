import json
import pickle
import sqlite3

import pytest
from markupsafe import escape

from clearwell.errors import ClearwellError, ClearwellWarning
from clearwell.language import Language, find_language, join_sentences, say, speaking, translate
from clearwell.language.stored import decode_text, pack_text, unpack_text
from clearwell.messages import format_date, format_quantity, list_names, locate
from clearwell.timeutils import DAY, HOUR, format_duration, parse_duration, parse_time, zone

CHINESE = find_language("zh-CN")


def refuse_zone(name):
    with pytest.raises(ClearwellError) as caught:
        zone(name)
    return str(caught.value)


def test_a_refusal_names_the_option_in_a_command_and_its_field_on_the_page():
    refusal = refuse_zone("Mars")
    assert refusal.startswith('--timezone: "Mars" is not a time zone.')
    with speaking("en", on_page=True):
        assert translate(refusal).startswith('“Time zone”: "Mars" is not')
    with speaking("zh", on_page=True):
        assert translate(refusal).startswith("“时区”：“Mars”不是时区。")
    assert translate(refusal) == refusal


def test_a_persons_words_are_neither_translated_nor_filled_in_nor_taken_for_markup():
    with speaking("zh", on_page=True):
        shown = escape(refuse_zone("<b>Overview {name} {--sheet} %s"))
    assert "&lt;b&gt;Overview {name} {--sheet} %s" in shown


def test_lists_dates_and_durations_follow_the_language():
    parts = (
        list_names(["COD", "SS", "TN"]),
        format_date(parse_time("2026-03-04", "UTC")),
        format_duration(DAY),
    )
    assert parts == ('"COD", "SS" and "TN"', "4 Mar 2026", "1d")
    assert [translate(part, CHINESE) for part in parts] == ["“COD”、“SS”和“TN”", "2026年3月4日", "1天"]
    assert parse_duration(translate(format_duration(6 * HOUR), CHINESE), "--for") == 6 * HOUR


def test_numbers_take_the_languages_marks_and_units_do_not():
    commas = Language("de", marks=str.maketrans(",.", ".,"))
    assert translate(format_quantity(1234.5, "m3.d", digits=5), commas) == "1.234,5 m3.d"


@pytest.mark.parametrize("keep", ["database", "another process"])
def test_kept_text_is_read_in_either_language(keep):
    text = locate("lab.xlsx", join_sentences(refuse_zone("Mars"), refuse_zone("火星")))
    if keep == "database":
        (stored,) = sqlite3.connect(":memory:").execute("SELECT ?", [pack_text(text)]).fetchone()
        back = unpack_text(stored)
    else:
        back = pickle.loads(pickle.dumps(text))
    assert back == text
    assert translate(back, CHINESE) == translate(text, CHINESE) != text


def test_plain_text_stays_plain_even_if_it_looks_like_a_code():
    typed = pack_text(say("Overview")).decode()
    assert translate(unpack_text(pack_text(typed)), CHINESE) == typed


def test_a_message_that_this_release_does_not_know_is_shown_in_english():
    stored = json.dumps(["message", "", "{tag} was odd.", {"tag": "COD"}]).encode()
    assert translate(unpack_text(stored), CHINESE) == "COD was odd."


@pytest.mark.parametrize("damaged", [7, [], ["exec", "x"], ["message", "", "{tag}", {}], ["number", 7]])
def test_damaged_text_is_refused(damaged):
    with pytest.raises(ValueError, match="no stored text"):
        decode_text(damaged)


def test_a_warning_is_a_plain_string():
    assert type(str(ClearwellWarning(say("Overview")))) is str
