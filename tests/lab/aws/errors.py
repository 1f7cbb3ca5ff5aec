"""The ways in which AWS says no, and how each service writes them."""

from __future__ import annotations

import json
from xml.sax.saxutils import escape

from lab.serving import Reply


class ApiError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status

    def reply(self, service: str) -> Reply:
        if service in {"ssm", "kms"}:
            body = json.dumps({"__type": self.code, "message": self.message})
            return Reply(self.status, "Error", body.encode(), "application/x-amz-json-1.1")
        error = f"<Error><Code>{escape(self.code)}</Code><Message>{escape(self.message)}</Message></Error>"
        if service == "ec2":
            body = f"<Response><Errors>{error}</Errors><RequestID>lab</RequestID></Response>"
        else:
            body = f"<ErrorResponse>{error}<RequestId>lab</RequestId></ErrorResponse>"
        return Reply(self.status, "Error", body.encode(), "text/xml")


def bad_value(message: str) -> ApiError:
    return ApiError("InvalidParameterValue", message)


def bad_combination(message: str) -> ApiError:
    return ApiError("InvalidParameterCombination", message)


def missing(parameter: str) -> ApiError:
    return ApiError("MissingParameter", f"The request must contain the parameter {parameter}")


def invalid(message: str) -> ApiError:
    """Parameter Store's one code for bad input."""
    return ApiError("ValidationException", message)
