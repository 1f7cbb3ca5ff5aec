"""Serve a ready-made site as a process of its own."""

from __future__ import annotations

from lab import process
from lab.maas.server import Server
from lab.maas.sites import busy_site, empty_site
from lab.maas.state import VERSIONS

SITES = {"empty": empty_site, "busy": busy_site}


def main() -> None:
    parser = process.parser("lab.maas", __doc__)
    parser.add_argument("--site", choices=SITES, default="empty")
    parser.add_argument("--version", choices=VERSIONS, default="3.4")
    parser.add_argument("--stage-seconds", type=float, default=0.03, help="how long a stage such as Deploying takes")
    arguments = parser.parse_args()
    maas = SITES[arguments.site](arguments.version, stage_seconds=arguments.stage_seconds)
    process.serve(Server(maas), arguments, token=maas.api_key)


if __name__ == "__main__":
    main()
