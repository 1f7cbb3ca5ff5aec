"""The role `awx_setup`, as far as it is not calls of AWX's own modules."""

from __future__ import annotations

from .run import Run
from .stages import Stage
from .variables import check_site_variables


def start(run: Run) -> list[Stage]:
    check_site_variables({site["name"]: site.get("vars") for site in run.settings.get("berth_awx_sites")})
    return []
