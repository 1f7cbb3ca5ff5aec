"""Joins `ssh_keys` and `user_data`, for providers that hand cloud-init a single document."""

from __future__ import annotations

import json
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

from ..._engine.errors import InputError
from ..._engine.model.request import Request

# Without this, whichever part came last would replace the other's list of keys.
_MERGE = "list(append)+dict(no_replace,recurse_list)+str()"


def user_data(request: Request) -> str | None:
    if not request.ssh_keys:
        return request.user_data
    # JSON is YAML, but for the pairs of escapes that it would write for an emoji in a key's comment.
    keys = "#cloud-config\n" + json.dumps({"ssh_authorized_keys": request.ssh_keys}, ensure_ascii=False) + "\n"
    if request.user_data is None:
        return keys
    if not request.user_data.startswith("#"):
        raise InputError(
            f"{request.path}.ssh_keys: can be joined only with `user_data` that starts with #cloud-config, #! or "
            "the like; put the keys in the user data"
        )
    ours = MIMEText(keys, "cloud-config", "utf-8")
    ours["Merge-Type"] = _MERGE
    # cloud-init tells the kind of a plain part by its first line. The parts are base64, so no text is the boundary.
    return MIMEMultipart(
        boundary="==berth==", _subparts=[MIMEText(request.user_data, "plain", "utf-8"), ours]
    ).as_string()
