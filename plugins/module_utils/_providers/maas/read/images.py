"""Refuses an image or a kernel that deploy would refuse, which is only after the VM has been made and commissioned."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...._engine.errors import InputError, suggest
from ...._engine.model.request import Request
from ...interface import Json
from ..client import Api
from ..replies import Refused

_TAKES_NUMBERS = (3, 6)


def check(api: Api, requests: Sequence[Request]) -> None:
    if not (asking := [one for one in requests if one.image or _kernel_of(one)]):
        return
    try:
        listed = api.get("boot-resources/")
    except Refused:  # deploy will tell
        return
    for request in asking:
        images = _named(listed, request.image, api.version) if request.image else listed
        if not images:
            hint = suggest(request.image or "", (name for one in listed for name in (one["name"], _parts(one)[1])))
            raise InputError(f"{request.path}.image: MAAS has no image named '{request.image or 'default'}'; {hint}")
        # Other systems are installed from an Ubuntu, and take its kernels.
        kernels = _kernels(_ubuntu(images) or _ubuntu(listed))
        if kernels and (kernel := _kernel_of(request)) and kernel not in kernels and "rolling" not in kernel:
            hint = suggest(kernel, kernels)
            raise InputError(f"{request.path}.maas.hwe_kernel: the image has no kernel named '{kernel}'; {hint}")


def _kernel_of(request: Request) -> str | None:
    found: str | None = request.blocks.get("maas", {}).get("hwe_kernel")
    return found


def _parts(image: Json) -> tuple[str, str]:
    """Its system and its release."""
    system, _, release = image["name"].rpartition("/")
    return system or "custom", release


def _ubuntu(images: Iterable[Json]) -> list[Json]:
    return [one for one in images if _parts(one)[0] == "ubuntu"]


def _kernels(images: Iterable[Json]) -> set[str]:
    names = ((one.get("architecture") or "").partition("/")[2] for one in images)
    return {name for name in names if not {"ga", "hwe"}.isdisjoint(name.split("-"))}


def _named(listed: Sequence[Json], name: str, version: tuple[int, ...]) -> list[Json]:
    """Deploy takes a release, a system for its latest, the start of a release that is not Ubuntu's, or a number."""
    wanted_system, _, wanted = name.rpartition("/")
    images = [one for one in listed if wanted_system in ("", _parts(one)[0])]
    found = [
        one
        for one in images
        if wanted in _parts(one) or (_parts(one)[0] != "ubuntu" and _parts(one)[1].startswith(wanted))
    ]
    if found or not re.fullmatch(r"[\d.]+", wanted) or (version and version < _TAKES_NUMBERS):
        return found
    # The listing has no numbers, but an Ubuntu's is in the name of its first kernel.
    releases = {one["name"] for one in _ubuntu(images) if f"ga-{wanted}" in _kernels([one])}
    others = [one for one in images if _parts(one)[0] not in ("ubuntu", "custom")]
    return [one for one in images if one["name"] in releases] or ([] if re.fullmatch(r"\d\d\.\d\d", wanted) else others)
