"""The only file that imports moto, which takes seconds. It uses moto's internals, so that version is pinned."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import Any

from botocore import xform_name
from botocore.loaders import Loader
from moto.core.exceptions import ServiceException
from moto.core.request import Request
from moto.core.responses import ActionResult
from moto.core.serialize import XFormedAttributePicker
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ec2.responses import EC2Response
from moto.ec2.utils import random_ami_id
from moto.iam.models import iam_backends
from moto.ssm.models import ssm_backends
from moto.ssm.responses import SimpleSystemManagerResponse
from moto.sts.responses import TokenResponse

from lab.aws.errors import ApiError
from lab.aws.memos import remember
from lab.aws.model import REGION, Json
from lab.serving import Incoming, Reply

RESPONDERS = {"ec2": EC2Response, "ssm": SimpleSystemManagerResponse, "sts": TokenResponse}
EC2_PAGINATORS = Loader().load_service_model("ec2", "paginators-1")["pagination"]
ROOT_DEVICE = "/dev/xvda"
ROOT_GIB = 8

# Loading them would cost a second for each account.
os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"

# For each field of each reply, moto would work out again which attributes may hold it.
_possible_keys = XFormedAttributePicker.get_possible_keys
XFormedAttributePicker.get_possible_keys = lambda picker, field: tuple(_possible_keys(picker, field))
remember(XFormedAttributePicker, "get_possible_keys", lambda field: (type(field.obj), field.key_path, field.key))


def _association(value: Any) -> Any:
    """The owner is how a client tells an Elastic IP from a borrowed address, and moto always names the account."""
    if isinstance(value, dict) and "publicIp" in value and not value.get("allocationId"):
        return value | {"ipOwnerId": "amazon"}
    return value or None


CORRECTIONS: dict[str, Callable[[Any], Any]] = {
    ".Association": _association,
    ".Instance.StateReason": lambda reason: reason if reason and reason.code else None,
    # moto always says pending here, which is wrong for a replay.
    "RunInstances.Reservation.Instances.Instance.State": lambda state: state,
}


class Image(Ami):
    """moto gives every image a 15 GiB volume that outlives its instance."""

    @property
    def block_device_mappings(self) -> list[Json]:
        disk = {
            "SnapshotId": self.ebs_snapshot.id,
            "VolumeSize": ROOT_GIB,
            "VolumeType": "gp3",
            "DeleteOnTermination": True,
        }
        return [{"DeviceName": ROOT_DEVICE, "Ebs": disk}] if self.root_device_type == "ebs" else []


class Moto:
    """One account's share of moto."""

    def __init__(self, account: str) -> None:
        self.account = account
        self.ec2 = ec2_backends[account][REGION]
        self.ssm = ssm_backends[account][REGION]

    def invoke(self, action: str, params: Json) -> Any:
        """Run moto's handler for an EC2 action, on parameters that are already parsed."""
        responder = EC2Response()
        responder.params, responder.uri_match = params, {}
        responder.current_account, responder.region, responder.partition = self.account, REGION, "aws"
        return getattr(responder, xform_name(action))().result

    def add_image(self, name: str, root: str, architecture: str = "x86_64") -> str:
        image = Image(
            self.ec2,
            random_ami_id(),
            name=name,
            architecture=architecture,
            boot_mode="uefi-preferred",
            virtualization_type="hvm",
            root_device_type=root,
            root_device_name=ROOT_DEVICE,
        )
        image.ebs_snapshot.volume.size = ROOT_GIB
        self.ec2.amis[image.id] = image
        return image.id

    def ensure_instance_profile(self, name: str) -> None:
        iam = iam_backends[self.account]["aws"]
        if name not in iam.instance_profiles:
            iam.create_instance_profile(name, "/", [])

    def receive(self, service: str, incoming: Incoming) -> Exchange:
        return Exchange(self.account, service, incoming)


class Exchange:
    """One request, which moto parses and whose reply it writes."""

    def __init__(self, account: str, service: str, incoming: Incoming) -> None:
        headers = {**dict(incoming.headers.items()), "x-moto-account-id": account}
        request = Request.from_primitives(incoming.method, f"http://127.0.0.1{incoming.target}", headers, incoming.body)
        self._responder = RESPONDERS[service]()
        self._responder.setup_class(request)
        self.service = service
        self.action: str = self._responder._get_action() or ""
        self.params: Json = (
            json.loads(incoming.body or "{}") if service == "ssm" else getattr(self._responder, "params", {})
        )

    @property
    def listing(self) -> str | None:
        """The key of the list, if AWS returns this EC2 result in pages."""
        key = EC2_PAGINATORS.get(self.action, {}).get("result_key")
        return key if self.service == "ec2" and isinstance(key, str) else None

    def stock_result(self) -> Any:
        handler = getattr(self._responder, xform_name(self.action), None)
        if handler is None:
            raise NotImplementedError(f"neither the lab nor moto has {self.service}:{self.action}")
        return handler().result

    def reply(self, produce: Callable[[], Any]) -> Reply:
        try:
            result = produce()
        except ServiceException as error:
            raise ApiError(error.code, error.message) from error
        stock = self._responder.RESPONSE_KEY_PATH_TO_TRANSFORMER
        # The first match wins, so the corrections lead as well as override.
        self._responder.RESPONSE_KEY_PATH_TO_TRANSFORMER = CORRECTIONS | stock | CORRECTIONS
        return _reply(*self._responder.serialized(ActionResult(result)))

    def stock_reply(self) -> tuple[Reply, str | None]:
        """What moto's own server would send, and the error code in it."""
        try:
            reply = _reply(*self._responder.call_action())
        except Exception:
            return Reply(500, "Error", b"<html>Internal Server Error</html>", "text/html"), "500"
        code = re.search(r'(?:<Code>|"__type": ?")([^<"]+)', reply.body.decode()) if reply.status >= 400 else None
        return reply, code and code[1]


def _reply(status: int, headers: Json, body: str | bytes) -> Reply:
    encoded = body.encode() if isinstance(body, str) else body
    return Reply(status, "OK" if status < 400 else "Error", encoded, headers.get("Content-Type", "text/xml"))
