"""PostgreSQL, MariaDB and a Modbus meter, each started on loopback with a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.live import rig

PASSWORD = "the-databases-p@ssword"


class DatabaseServer:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, rig.free_port(), None
        self.user = "nobody" if os.getuid() == 0 else None  # neither runs as root
        if self.user:
            shutil.chown(folder, self.user)

    @classmethod
    @contextmanager
    def running(cls):
        if os.name == "nt":
            pytest.skip("the servers are started as Debian installs them")
        with tempfile.TemporaryDirectory() as folder:
            server = cls(Path(folder))
            server.start()
            try:
                yield server
            finally:
                server.stop()

    def start(self):
        with (log := self.folder / "log").open("w") as stream:
            self.process = subprocess.Popen(
                self.command, user=self.user, cwd=self.folder, stdout=stream, stderr=stream
            )
        rig.eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def answers(self):
        try:
            return self.run("SELECT 1")
        except OperationalError:
            return False

    def run(self, *statements):
        return run_statements(self.url, *statements)


class Postgres(DatabaseServer):
    def __init__(self, folder):
        super().__init__(folder)
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())
        (folder / "password").write_text(PASSWORD)
        options = [
            "-D",
            "data",
            "-U",
            "plant",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
        ]
        initdb = rig.program(str(programs / "initdb"))
        subprocess.run([initdb, *options], user=self.user, cwd=folder, check=True, capture_output=True)
        self.command = [
            programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-F",
        ]
        self.url = f"postgresql://plant:{PASSWORD.replace('@', '%40')}@127.0.0.1:{self.port}/postgres"


class MariaDb(DatabaseServer):
    def __init__(self, folder):
        super().__init__(folder)
        (folder / "lims").mkdir()
        if self.user:
            shutil.chown(folder / "lims", self.user)
        self.command = [
            rig.program("mariadbd"),
            "--no-defaults",
            f"--datadir={folder}",
            f"--socket={folder}/socket",
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            "--skip-grant-tables",
            "--innodb-log-file-size=4M",
        ]
        self.url = f"mysql+pymysql://plant@127.0.0.1:{self.port}/lims"


def require_file(path):
    if not Path(path).exists():
        rig.program(path)  # which skips the test or, in CI, fails it


def run_statements(url, *statements):
    """The rows of the last one."""
    with create_engine(url, poolclass=NullPool).begin() as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


@contextmanager
def meter(folder, port):
    """Yields the set that the codes of the functions it was asked for join, once it has stopped."""
    program, functions = folder / "meter", set()
    if not program.exists():
        require_file("/usr/include/modbus/modbus.h")
        source = Path(__file__).with_name("meter.c")
        subprocess.run([rig.program("gcc"), source, "-o", program, "-lmodbus"], check=True)
    with subprocess.Popen([program, str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield functions
        finally:
            process.kill()
            functions.update(map(int, process.stdout))
