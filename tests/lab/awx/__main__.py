"""Serve a new AWX as a process of its own. The one repository that it can fetch holds the files of awx/project."""

from __future__ import annotations

from pathlib import Path

from lab import process
from lab.awx.controller import Awx
from lab.awx.server import Server

REPOSITORY = "https://git.example.com/ops/playbooks.git"


def main() -> None:
    parser = process.parser("lab.awx", __doc__)
    parser.add_argument("--site", choices=["empty"], default="empty")
    awx = Awx({REPOSITORY: Path(__file__).parents[3] / "awx/project"})
    process.serve(Server(awx), parser.parse_args(), token=awx.token, repository=REPOSITORY)


if __name__ == "__main__":
    main()
