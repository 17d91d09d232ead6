import pytest
from babel.messages import Catalog

from clearwell.language import list_languages
from tools.catalogues import SOURCE, extract_messages, find_faults, read_catalogue
from tools.escapes import find_in_code, find_in_template

IN_CODE, IN_TEMPLATE = [("alarm.py", 0)], [("alarm.html", 0)]
# The commands speak English, and so must the refusal of an unknown language.
ENGLISH_ONLY = ("cli", "language")


@pytest.mark.parametrize("code", list_languages()[1:])
def test_no_message_is_untranslated_stale_or_has_the_wrong_parameters(code):
    faults = list(find_faults(read_catalogue(code), extract_messages()))
    assert not faults, "Run `python -m tools.catalogues`, and translate these"


@pytest.mark.parametrize(
    ("english", "places", "chinese", "fault"),
    [
        ("{tag} is over {bound}.", IN_CODE, "高于 {bound}：{tag}", None),
        ("{tag} is over {bound}.", IN_CODE, "", "untranslated"),
        ("{tag} is over {bound}.", IN_CODE, "{tag} 超标", "wrong parameters"),
        ("{tag} is over {bound}.", IN_CODE, "{tag} 高于 {limit}", "wrong parameters"),
        ("Add {--year}.", IN_CODE, "请加 --year。", "wrong parameters"),
        (("{count} cell", "{count} cells"), IN_CODE, ("单元格",), "wrong parameters"),
        ("90%% of <b>%(tag)s</b>", IN_TEMPLATE, "<b>%(tag)s</b> 的 90%%", None),
        ("90%% of <b>%(tag)s</b>", IN_TEMPLATE, "<b>%(tag)s</b> 的 90%", "wrong parameters"),
        ('<a href="/permit">Permit</a>', IN_TEMPLATE, '<a href="/">许可</a>', "wrong parameters"),
    ],
)
def test_a_faulty_translation_is_found(english, places, chinese, fault):
    source, catalogue = Catalog(), Catalog("zh")
    source.add(english, locations=places)
    catalogue.add(english, chinese)
    found = list(find_faults(catalogue, source))
    assert [each[: len(fault)] for each in found] == [fault] if fault else not found


def test_a_reworded_message_leaves_a_stale_one_and_a_guess_is_no_translation():
    source, catalogue = Catalog(), Catalog("zh")
    source.add("It is not kept.", locations=IN_CODE)
    catalogue.add("It is kept.", "达标。")
    assert [fault.partition(":")[0] for fault in find_faults(catalogue, source)] == ["untranslated", "stale"]
    catalogue.update(source)
    assert catalogue["It is not kept."].string == "达标。"
    assert list(find_faults(catalogue, source)) == ["untranslated: 'It is not kept.'"]


@pytest.mark.parametrize(("pattern", "find"), [("*.html", find_in_template), ("*.py", find_in_code)])
def test_no_template_or_refusal_holds_unmarked_english(pattern, find):
    paths = [path for path in SOURCE.rglob(pattern) if path.relative_to(SOURCE).parts[0] not in ENGLISH_ONLY]
    assert not [(path.name, *found) for path in paths for found in find(path.read_text("utf-8"))]


def test_unmarked_english_is_found():
    template = """<p class="soft note">{{ _("Marked words") }}{% trans %}And these{% endtrans %}</p>
        <input placeholder="Search"><code>live.toml</code>
        <p>{{ "Not marked" if late }}</p>
        <b>Nor this</b>"""
    assert sorted(line for line, _ in find_in_template(template)) == [2, 3, 4]
    code = 'ClearwellError(say("Marked."))\nClearwellError(f"No {name}.")\nTypeError("For a programmer")'
    assert [line for line, _ in find_in_code(code)] == [2]
