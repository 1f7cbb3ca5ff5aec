"""Parameter Store. moto keeps the values and versions, and the lab adds AWS's rules."""

from __future__ import annotations

import math
import re

from lab import timing
from lab.aws.account import Aws
from lab.aws.errors import ApiError, invalid
from lab.aws.model import REGION, Json

NAME = re.compile(r"[\w.-]+|(/[\w.-]+)+", re.ASCII)
PATH = re.compile(r"/([\w.-]+/)*[\w.-]*", re.ASCII)
MOST_LEVELS = 15
ARN_LENGTH = 1011
VALUE_BYTES = {"Standard": 4096, "Advanced": 8192, "Intelligent-Tiering": 8192}


def put(aws: Aws, params: Json) -> Json:
    name, value = params["Name"].strip(" "), params["Value"]
    _check_name(aws, name)
    existing = aws.moto.ssm.get_parameter(name)
    _check_value(value, params.get("Tier") or (existing.tier if existing else "Standard"))
    if not existing and "Type" not in params:
        raise invalid("A parameter type is required when you create a parameter.")
    if timing.now() - aws.deleted_parameters.get(name.removeprefix("/"), -math.inf) < aws.name_reuse_seconds:
        # AWS says to wait, but not what happens otherwise.
        raise ApiError("TooManyUpdates", f"Parameter {name} was deleted too recently to be created again.")
    stored = aws.moto.ssm.put_parameter(
        name=name,
        value=value,
        parameter_type=params.get("Type"),
        overwrite=params.get("Overwrite", False),
        description=params.get("Description"),
        allowed_pattern=params.get("AllowedPattern"),
        keyid=params.get("KeyId"),
        tags=params.get("Tags"),
        data_type=params.get("DataType", "text"),
        tier=params.get("Tier"),
        policies=params.get("Policies"),
    )
    return {"Version": stored.version, "Tier": stored.tier}


def _check_name(aws: Aws, name: str) -> None:
    if not NAME.fullmatch(name):
        raise invalid("Parameter name: must be fully qualified, and hold only letters, numbers and the symbols .-_")
    if name.count("/") > MOST_LEVELS:
        raise ApiError("HierarchyLevelLimitExceededException", f"A hierarchy can have at most {MOST_LEVELS} levels.")
    if len(f"arn:aws:ssm:{REGION}:{aws.account}:parameter/{name.removeprefix('/')}") > ARN_LENGTH:
        raise invalid(f"Parameter name: with its ARN, it can be at most {ARN_LENGTH} characters long.")


def _check_value(value: str, tier: str) -> None:
    if tier not in VALUE_BYTES:
        raise invalid(f"Value '{tier}' at 'tier' failed to satisfy constraint.")
    if len(value.encode()) > VALUE_BYTES[tier]:
        raise invalid(f"{tier} tier parameters support a maximum parameter value of {VALUE_BYTES[tier]} characters.")
    if re.search(r"(?s)\{\{.*\}\}", value):
        raise invalid('Parameter value can\'t nest another parameter. Do not use "{{}}" in the value.')


def delete(aws: Aws, params: Json) -> Json:
    aws.moto.ssm.delete_parameter(params["Name"])
    aws.deleted_parameters[params["Name"].removeprefix("/")] = timing.now()
    return {}


def delete_several(aws: Aws, params: Json) -> Json:
    names = list(dict.fromkeys(params["Names"]))
    if len(names) > 10:
        raise invalid("Value at 'names' failed to satisfy constraint: Member must have length at most 10.")
    present = [name for name in names if aws.moto.ssm.get_parameter(name)]
    for name in present:
        delete(aws, {"Name": name})
    return {"DeletedParameters": present, "InvalidParameters": [name for name in names if name not in present]}


def by_path(aws: Aws, params: Json) -> Json:
    if not PATH.fullmatch(params["Path"]):
        raise invalid('The parameter path must begin with a forward slash "/", and hold only letters, numbers and .-_')
    found, token = [], "0"
    while token:
        page, token = aws.moto.ssm.get_parameters_by_path(
            params["Path"], params.get("Recursive", False), params.get("ParameterFilters"), token
        )
        found += page
    # AWS promises no order, so a client must not come to rely on moto's, which is that of creation.
    found.sort(key=lambda parameter: parameter.name[::-1])
    return {"Parameters": [each.response_object(params.get("WithDecryption"), REGION) for each in found]}


def describe(aws: Aws, params: Json) -> Json:
    found = aws.moto.ssm.describe_parameters(params.get("Filters"), params.get("ParameterFilters"))
    return {"Parameters": [parameter.describe_response_object(False) for parameter in found]}
