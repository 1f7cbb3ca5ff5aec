"""Serve a ready-made site, or an empty cluster of the real daemon, as a process of its own."""

from __future__ import annotations

from contextlib import ExitStack

from lab import process
from lab.lxd.flavours import FLAVOURS
from lab.lxd.real import RealCluster, why_not
from lab.lxd.server import Server
from lab.lxd.sites import empty_site


def main() -> None:
    parser = process.parser("lab.lxd", __doc__)
    parser.add_argument("--site", choices=("empty", "real"), default="empty")
    parser.add_argument("--version", choices=FLAVOURS, default="5.21", help="of the simulator")
    arguments = parser.parse_args()
    if arguments.site == "real" and (reason := why_not()):
        parser.error(reason)
    with ExitStack() as stack:
        site = stack.enter_context(RealCluster()) if arguments.site == "real" else empty_site(arguments.version)
        process.serve(Server(site), arguments)


if __name__ == "__main__":
    main()
