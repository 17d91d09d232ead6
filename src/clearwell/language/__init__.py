"""Codes inside, words at the edge.

`say("{tag} has no results.", tag=name)` gives a `Text`: the English sentence, which keeps its code and its
parameters. It can be raised, stored and passed on as any string. A template or `translate` puts it into the
reader's language. Whatever cuts or joins it as a string keeps only the English.
"""

from clearwell.language.catalogue import (
    ENGLISH,
    Language,
    find_language,
    list_languages,
    reader,
    require_language,
    speaking,
)
from clearwell.language.text import (
    Text,
    as_number,
    join_clauses,
    join_items,
    join_sentences,
    join_with,
    name_option,
    on_page,
    say,
    say_as,
    say_count,
    translate,
)

__all__ = [
    "ENGLISH",
    "Language",
    "Text",
    "as_number",
    "find_language",
    "join_clauses",
    "join_items",
    "join_sentences",
    "join_with",
    "list_languages",
    "name_option",
    "on_page",
    "reader",
    "require_language",
    "say",
    "say_as",
    "say_count",
    "speaking",
    "translate",
]
