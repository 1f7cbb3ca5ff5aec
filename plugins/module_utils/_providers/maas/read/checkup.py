"""Whether a MAAS has images to deploy, and LXD clusters. A key or a version that is unfit never gets this far."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...interface import Finding, Json
from ..client import Api
from ..replies import Refused


def findings(api: Api, clusters: Sequence[Json]) -> Iterator[Finding]:
    yield Finding("login", "ok", api.quoted(api.user["username"]))
    if api.version:
        yield Finding("version", "ok", f"MAAS {'.'.join(map(str, api.version))}")
    else:
        yield Finding("version", "unknown", "this MAAS does not tell its version; Berth needs 3.2 or later")
    yield Finding("privileges", "ok", "an administrator's, which cover every job")
    yield _of_images(api)
    for cluster in clusters:
        danger = "once LXD has moved a VM within it, a refresh or an edit of a member in MAAS can delete that VM"
        yield Finding("hosts", "warning", f"{cluster['name']} is an LXD cluster: {danger}")


def _of_images(api: Api) -> Finding:
    try:
        names = sorted({image["name"] for image in api.get("boot-resources/")})
    except Refused as error:
        return Finding("templates", "unknown", str(error))
    if not names:
        return Finding("templates", "warning", "MAAS lists no image, which provisioning needs")
    return Finding("templates", "ok", ", ".join(names))
