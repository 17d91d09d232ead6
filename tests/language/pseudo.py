"""A language in which every message of the catalogue is English in Greek letters, and a reader of it.

Whatever Latin word such a reader meets has escaped the catalogue.
"""

import io
import re
import string
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urljoin, urlsplit

import openpyxl
from babel.messages import Catalog, pofile

from tests.live.web.pages import read_form
from tools.catalogues import read_catalogue

CODE = "el"  # which also has a decimal comma

_GREEK = str.maketrans(string.ascii_letters, 2 * "αβψδεφγηιξκλμνοπϙρστθωςχυζ")
_KEPT = re.compile(r"(<code>.*?</code>|</?[a-z][^>]*>|&\w+;|\{[\w-]+\}|%\(\w+\)s)")
_SHOWN_ATTRIBUTES = {"title", "placeholder", "aria-label", "alt", "label"}
_SHOWN_ATTRIBUTES |= {f"data-{name}" for name in ("confirm", "sending", "label", "measured", "predicted")}
_UNREAD_TAGS = {"code", "script", "style"}


def write_catalogue(folder):
    catalogue = Catalog(CODE, fuzzy=False)
    for message in read_catalogue("zh"):
        if message.id:
            words = tuple(map(disguise, message.id)) if message.pluralizable else disguise(message.id)
            catalogue.add(message.id, words, context=message.context)
    with (folder / f"{CODE}.po").open("wb") as file:
        pofile.write_po(file, catalogue, width=None)


def disguise(message):
    pieces = _KEPT.split(message)
    pieces[::2] = [piece.translate(_GREEK) for piece in pieces[::2]]
    return "".join(pieces)


class Page(HTMLParser):
    """What it shows, and where it leads."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.links, self.actions = [], [], []
        self._unread = None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.texts += [value for name, value in attrs if name in _SHOWN_ATTRIBUTES and value]
        if tag in _UNREAD_TAGS or attributes.get("lang", CODE) != CODE:
            self._unread = tag
        elif tag in ("a", "iframe"):
            self.links.append(attributes.get("href") or attributes.get("src", ""))
        elif tag == "form" and attributes.get("method") == "post":
            self.actions.append(attributes.get("action"))

    def handle_endtag(self, tag):
        if tag == self._unread:
            self._unread = None

    def handle_data(self, data):
        if not self._unread:
            self.texts.append(data)


def read_workbook(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    cells = [cell for sheet in book for row in sheet.values for cell in row]
    return [*book.sheetnames, *(cell for cell in cells if isinstance(cell, str))]


class Reader:
    """Uses the pages, and keeps each text that it is shown with the first place of it."""

    def __init__(self):
        self.client = None
        self.shown = {}

    def note(self, place, texts):
        for text in texts:
            self.shown.setdefault(" ".join(text.split()), place)

    def use(self, client):
        self.client = client
        client.headers.update({"accept": "text/html", "accept-language": CODE})

    def open(self, address, status=200):
        return self._read(self.client.get(address, follow_redirects=True), status)

    def send(self, address, fields=None, status=200, **options):
        return self._read(self.client.post(address, data=fields, follow_redirects=True, **options), status)

    def refuse(self, address, fields=None, **options):
        response = self.send(address, fields, None, **options)
        assert response.is_client_error, address
        return response

    def submit(self, page, action, changes=None, status=200):
        """A form as it stands on the page, but for the changes."""
        return self.send(action, read_form(page, action) | (changes or {}), status)

    def browse(self, *addresses, follow=r"/[^.]*(\.html)?$"):
        """Open these and all that they lead to. Of links that differ only in their query's values, one."""
        waiting, seen = list(addresses), set()
        while waiting:
            parts = urlsplit(address := waiting.pop(0))
            kind = parts.path, *(name for name, _ in parse_qsl(parts.query))
            if kind not in seen and not parts.netloc and not parts.path.startswith("/api"):
                seen.add(kind)
                links = (urljoin(address, link) for link in Page(self.open(address, None).text).links)
                waiting += [link for link in links if re.match(follow, urlsplit(link).path)]

    def _read(self, response, status):
        place = f"{response.request.method} {response.url.path}"
        assert response.text.lstrip().startswith("<!doctype html>"), (place, response.text[:200])
        assert not response.is_server_error, place
        assert status in (None, response.status_code), (place, re.findall('role="alert".*', response.text))
        self.note(place, Page(response.text).texts)
        return response
