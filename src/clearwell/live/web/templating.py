"""The pages' templates, and the words and figures that they may use."""

from functools import cache, partial
from urllib.parse import quote

from jinja2 import Environment

from clearwell import __version__
from clearwell.language.templates import make_environment
from clearwell.live.alarms.doubts import find_result_doubt
from clearwell.live.record.rows import spell_value
from clearwell.live.web.access.accounts import MIN_PASSWORD
from clearwell.live.web.languages import name_languages
from clearwell.live.web.tags.wording import describe_bounds, describe_differences
from clearwell.live.web.wording import method, minute, roughly
from clearwell.report.page import FILTERS


@cache
def templates() -> Environment:
    environment = make_environment("clearwell.live.web")
    environment.filters |= FILTERS | {
        "result_doubt": find_result_doubt,
        "spell": spell_value,
        "differences": describe_differences,
        "bounds": describe_bounds,
        "method": method,
        "minute": minute,
        "roughly": roughly,
        "quoted": partial(quote, safe=""),
    }
    environment.globals |= {
        "languages": name_languages,
        "version": __version__,
        "min_password": MIN_PASSWORD,
    }
    return environment
