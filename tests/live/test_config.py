import re
from pathlib import Path

import pytest

from clearwell import ClearwellError
from clearwell.live.config import Config

NODES = 'nodes = [{node = "i=1", sensor = "s", column = "c"}]'
LOGIN = 'username = "u"\npassword_env = "PLANT_PASSWORD"'


def load(folder, text, **options):
    (folder / "live.toml").write_text(text, encoding="utf-8-sig")
    return Config.load(folder / "live.toml", **options)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("prot = 1", "prot: there is no such setting"),
        ("port = 70000", "port: it must be at most 65535"),
        ('data = "C:\\Users"', "Windows paths in single quotes"),
        ('language = "fr"', 'language: Clearwell has no language "fr". Choose "en" or "zh".'),
        ("grace = 5", "is not a duration"),
        ('certificate = "absent.pem"', "there is no file"),
        ('[mqtt]\nhost = "b"\npassword = "s3cret"', "secrets come from the environment"),
        ('[mqtt]\nhost = "b"\npassword_env = "s3cret"', "is not set"),
        (f'[mqtt]\nhost = "b"\n{LOGIN}', "unencrypted"),
        ('[mqtt]\nhost = "b"\npublish = "all"', "must hold {sensor}"),
        (
            '[mqtt]\nhost = "b"\ntopics = [{topic = "a/#/b", sensor = "s"}]',
            "topics no. 1, topic: this is no MQTT",
        ),
        (f'[[opcua]]\nurl = "opc.tcp://u:s3cret@plc:4840"\n{NODES}', "no login"),
        ('[[sql]]\nurl_env = "s3cret"\nquery = "SELECT 1"', "is not set"),
        ('[[sql]]\nurl_env = "PLANT_PASSWORD"\nquery = "SELECT 1; DROP TABLE t"', "only reads"),
        ('[[sql]]\nurl_env = "PLANT_PASSWORD"\nquery = "/* SELECT */ DELETE FROM t"', "only reads"),
        ('[[modbus]]\nhost = "m"\nregisters = [{tag = "Q", address = 400001}]', "400001 is address 0"),
        (f'[[opcua]]\nurl = "plc"\n{NODES}', "opc.tcp://host:4840"),
        (f'[[opcua]]\nurl = "opc.tcp://plc:4840"\n{LOGIN}\n{NODES}', "unencrypted"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(tmp_path, monkeypatch, text, reason):
    monkeypatch.setenv("PLANT_PASSWORD", "s3cret")
    with pytest.raises(ClearwellError, match=re.escape(reason)) as caught:
        load(tmp_path, text)
    assert "s3cret" not in str(caught.value)


def test_paths_start_at_the_file_and_options_override_it(tmp_path):
    config = load(tmp_path, 'data = "kept"\nport = 1\ngrace = "2min"', port=2, grace=None)
    assert (config.data, config.port, config.grace, config.host) == (tmp_path / "kept", 2, 120e6, "127.0.0.1")


@pytest.mark.parametrize(
    "text", ['host = "0.0.0.0"', 'host = "::"', 'host = "pc"', 'names = ["plant.example"]']
)
def test_anything_but_loopback_needs_a_long_token(tmp_path, monkeypatch, text):
    for weak in ("", "short"):
        monkeypatch.setenv("CLEARWELL_TOKEN", weak)
        with pytest.raises(ClearwellError, match="CLEARWELL_TOKEN"):
            load(tmp_path, text).token()


def test_the_manuals_examples_are_valid(tmp_path, monkeypatch):
    names = "live.md", "http.md", "sources.md", "alarms.md"
    pages = "".join((Path(__file__).parents[2] / "docs" / name).read_text("utf-8") for name in names)
    examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    for variable in re.findall(r'_env = "(\w+)"', pages):
        monkeypatch.setenv(variable, "s3cret")
    for name in re.findall(r'"([\w-]+\.(?:pem|der))"', pages):
        (tmp_path / name).touch()
    configs = [load(tmp_path, example) for example in examples]
    assert any(config.mqtt for config in configs)
    assert any(config.opcua for config in configs)
