"""Jinja's environment for pages and reports, which writes in the reader's language."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from clearwell.language.catalogue import ENGLISH, reader
from clearwell.language.text import join_items, join_sentences, translate


def make_environment(package: str, *, lstrip_blocks: bool = False) -> Environment:
    """Everything is escaped unless it is `Markup`."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=lstrip_blocks,
        extensions=["jinja2.ext.i18n"],
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        gettext=lambda *message: reader().translations.gettext(*message),
        ngettext=lambda *message: reader().translations.ngettext(*message),
        pgettext=lambda *message: reader().translations.pgettext(*message),
        npgettext=lambda *message: reader().translations.npgettext(*message),
        newstyle=True,
    )
    environment.filters |= {
        "translated": translate,  # before a filter that works on plain strings, such as `tojson`
        "verbatim": lambda text: translate(text, ENGLISH),  # for what a form sends back or a script reads
        "commas": join_items,
        "sentences": lambda sentences: join_sentences(*sentences),
    }
    environment.globals["language"] = reader
    return environment
