"""Tells AWS's replies from anybody else's. botocore takes a proxy's login page for an empty listing."""

from __future__ import annotations

import json
import re
from typing import Any

_XML_START = re.compile(rb"\s*(<\?xml[^>]*>)?\s*<(\w*)Response[\s/>]")


class Foreign(Exception):
    """A reply that AWS's API did not write."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the answer (HTTP {status}) is not from AWS's API")
        self.status = status


def vet_replies_to(client: Any) -> None:
    def before_parsing(operation_model: Any, response_dict: dict[str, Any], **_: Any) -> None:
        _vet(operation_model, response_dict["status_code"], response_dict["body"])

    def after_parsing(model: Any, http_response: Any, **_: Any) -> None:
        _vet(model, http_response.status_code, http_response.content)

    client.meta.events.register("before-parse", before_parsing)
    client.meta.events.register("after-call", after_parsing)  # an older botocore lacks the other event


def _vet(operation: Any, status: int, body: bytes) -> None:
    is_aws = _is_aws_json if operation.service_model.protocol == "json" else _is_aws_xml
    if 300 <= status < 400 or not is_aws(operation, status >= 400, body):
        raise Foreign(status)


def _is_aws_xml(operation: Any, failed: bool, body: bytes) -> bool:
    start = _XML_START.match(body)
    return start is not None and (b"<Code>" in body if failed else start[2].decode() == operation.name)


def _is_aws_json(operation: Any, failed: bool, body: bytes) -> bool:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return False
    expected = {"__type"} if failed else set(operation.output_shape.members)
    return isinstance(content, dict) and (not expected.isdisjoint(content) if expected else not content)
