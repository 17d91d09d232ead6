import socket
import sys

from typer.testing import CliRunner

from clearwell.cli import app
from tests.live import rig


def refusal(*arguments):
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2
    return result.stderr


def test_without_the_extra_it_gives_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert 'pip install ".[live]"' in refusal("serve")
    assert 'pip install ".[live]"' in refusal("demo", "--live", "--out", str(tmp_path))


def test_mistakes_are_told_before_it_serves(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLEARWELL_TOKEN", raising=False)
    assert "Cannot open absent.toml" in refusal("serve", "--config", "absent.toml")
    assert "Cannot open absent.cwm" in refusal("serve", "absent.cwm", "--port", "0")
    assert "same name" in refusal("serve", "a/bod.cwm", "b/bod.cwm", "--port", "0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refusal("serve", "--port", str(taken.getsockname()[1]))


def test_the_live_demo_plays_the_simulated_plant(tmp_path):
    with rig.process(tmp_path, "demo", "--live") as client:
        first = len(client.predictions("simulated-outfall-cod"))
        rig.eventually(lambda: len(client.predictions("simulated-outfall-cod")) > first)
        results = [row["measured"] for row in client.predictions("simulated-bod5")]
        assert any(results)
        assert not any(results[-4:])  # still in the incubator
        assert "A simulated plant" in client.get("/").text
        client.process.terminate()
        client.process.wait(rig.WAIT)
