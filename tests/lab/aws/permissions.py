"""IAM, reduced to a list of allowed actions, and to denials of an action on one instance."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from lab.aws.errors import ApiError
from lab.aws.model import REGION, Json


def check(allowed: Collection[str] | None, account: str, service: str, action: str, params: Json) -> None:
    # AWS answers GetCallerIdentity whatever the policy says.
    if allowed is None or action == "GetCallerIdentity":
        return
    for needed in _needs(service, action, params):
        if not any(fnmatchcase(needed, pattern) for pattern in allowed):
            detail = (
                f"User: arn:aws:iam::{account}:user/lab is not authorized to perform: {needed} "
                f"because no identity-based policy allows the {needed} action"
            )
            if service == "ec2":
                raise ApiError(
                    "UnauthorizedOperation", f"You are not authorized to perform this operation. {detail}", 403
                )
            raise ApiError("AccessDeniedException", detail)


def check_resources(denied: Collection[tuple[str, str]], account: str, action: str, params: Json) -> None:
    for id in [*params.get("InstanceIds", ()), *params.get("Resources", ()), params.get("InstanceId")]:
        if (f"ec2:{action}", id) in denied:
            raise ApiError(
                "UnauthorizedOperation",
                f"You are not authorized to perform this operation. User: arn:aws:iam::{account}:user/lab is not "
                f"authorized to perform: ec2:{action} on resource: arn:aws:ec2:{REGION}:{account}:instance/{id} "
                "with an explicit deny in an identity-based policy",
                403,
            )


def _needs(service: str, action: str, params: Json) -> Iterator[str]:
    yield f"{service}:{action}"
    if params.get("TagSpecifications"):
        yield "ec2:CreateTags"
    if params.get("IamInstanceProfile"):
        yield "iam:PassRole"
    if action == "PutParameter" and params.get("Tags"):
        yield "ssm:AddTagsToResource"
