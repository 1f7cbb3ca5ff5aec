"""Which image and kernel a deployment gets."""

from __future__ import annotations

from lab.maas.errors import invalid
from lab.maas.state import State

UBUNTU = {"bionic": "18.04", "focal": "20.04", "jammy": "22.04", "noble": "24.04"}


def kernels(maas: State, image: str) -> list[str]:
    """The first is the default. Other systems are installed from the default Ubuntu, and take its kernels."""
    number = UBUNTU.get(image.removeprefix("ubuntu/")) or UBUNTU.get(maas.default_series, "22.04")
    return [f"ga-{number}", f"ga-{number}-lowlatency", f"hwe-{number}", f"hwe-{number}-edge"]


def find_image(maas: State, wanted: str) -> str:
    """Takes `os/release`, a release, a system, the start of a release that is not Ubuntu's, and from 3.6 a number."""
    guesses = []
    for image in sorted(maas.images):
        system, _, release = image.partition("/")
        number = UBUNTU.get(release) if system == "ubuntu" and maas.release >= (3, 6) else None
        if wanted in {image, release} or (number and wanted in {number, f"ubuntu/{number}"}):
            return image
        if wanted == system or (system != "ubuntu" and release.startswith(wanted)):
            guesses.append((release, image))
    if guesses:
        return max(guesses)[1]
    choices = ", ".join(f"'{choice}'" for choice in ["", *sorted(maas.images)])
    raise invalid("distro_series", f"'{wanted}' is not a valid distro_series.  It should be one of: {choices}.")


def find_kernel(maas: State, image: str, wanted: str) -> str:
    available = kernels(maas, image)
    # What does not look like a kernel's name is ignored, not refused.
    if not {"ga", "hwe"}.intersection(wanted.split("-")):
        return available[0]
    if wanted not in available:
        raise invalid("hwe_kernel", f"{wanted} is not available for {image} on amd64/generic.")
    return wanted
