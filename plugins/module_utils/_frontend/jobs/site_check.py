"""The work of the module site_check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from ..._engine.errors import BerthError
from ..._providers.interface import Finding, HasSiteCheck
from ..call import Call
from ..health.ceph_findings import ceph_findings
from ..health.findings import findings_of
from ..results import shortened
from ..status.items import Site
from ..status.leftovers import leftovers
from ..whole_site import host_lines, whole_site

_TOPICS = {
    "invalid_input": "settings",
    "login_failed": "login",
    "missing_library": "libraries",
    "missing_privileges": "privileges",
    "tls_error": "certificate",
    "unreachable": "connection",
    "unsupported_version": "version",
}


def check_site(call: Call) -> None:
    findings: list[Finding] = []
    try:
        fleet = whole_site(call, inspect=True)
        findings += call.provider.examine() if isinstance(call.provider, HasSiteCheck) else ()
        left = list(leftovers(Site(fleet, call.policy, call.provider)))
    except BerthError as error:
        findings.append(Finding(_TOPICS.get(error.code, "site"), "failed", str(error)))
        raise BerthError(error.code, _told(call, findings)) from None
    findings += ceph_findings(call.provider, fleet)
    findings += findings_of(fleet, call.policy)
    findings += (Finding("leftovers", "warning", one.message) for one in left)
    call.result["summary"] = "\n".join([_told(call, findings), *host_lines(fleet, call.policy)])
    if any(finding.state == "failed" for finding in findings):
        raise BerthError("unfit", call.result["summary"])


def _told(call: Call, findings: Sequence[Finding]) -> str:
    call.result["checks"] = [asdict(replace(one, message=call.voice.presentable(one.message))) for one in findings]
    width = max(len(one.topic) for one in findings)
    lines = [f"{one.state:<7}  {one.topic:<{width}}  {one.message}" for one in findings]
    return "\n".join(shortened(lines))
