"""A throw-away PostgreSQL server on the loopback interface."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


def server_programs() -> Path:
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if shutil.which("pg_config"):
        folders.insert(0, Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    for folder in folders:
        if (folder / "initdb").exists():
            return folder
    raise FileNotFoundError("PostgreSQL's server programs are not installed (Debian's package is `postgresql`)")


class Cluster(NamedTuple):
    #: Makes a database of the given name, and returns its address.
    new_database: Callable[[str], str]
    #: Stops the server as a crash would, and starts it again.
    restart: Callable[[], None]


@contextmanager
def postgres_cluster() -> Iterator[Cluster]:
    programs, password = server_programs(), secrets.token_hex()
    # The server refuses to be root.
    owner = "postgres" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if owner:
            shutil.chown(folder, owner)
        settings = {"PGDATA": "data", "PGHOST": "127.0.0.1", "PGPORT": str(port), "PGPASSWORD": password, "LC_ALL": "C"}

        def run(program: str, *args: str) -> None:
            command, env = [str(programs / program), *args], os.environ | settings
            subprocess.run(command, check=True, cwd=folder, env=env, user=owner, stdout=subprocess.DEVNULL)

        def new_database(name: str) -> str:
            run("createdb", "-Utester", name)
            return f"postgresql+psycopg2://tester:{password}@127.0.0.1:{port}/{name}"

        run("initdb", "-N", "-EUTF8", "-Utester", "-Ascram-sha-256", "--pwfile=password")
        run("pg_ctl", "start", "-l", "log", "-o", "-h 127.0.0.1 -k '' -F -N 250 -c timezone=Asia/Tokyo")
        try:
            yield Cluster(new_database, lambda: run("pg_ctl", "restart", "-l", "log", "-m", "immediate"))
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
