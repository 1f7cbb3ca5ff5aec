"""Starting, stopping, moving, resizing and terminating instances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lab.aws import lifecycle, placement
from lab.aws.account import Aws
from lab.aws.api import lookup
from lab.aws.errors import ApiError, bad_combination, missing
from lab.aws.hardware import family_of
from lab.aws.model import STATE_CODES, Instance, Json

GONE = {"shutting-down", "terminated"}


def start(aws: Aws, params: Json) -> Json:
    instances = _named(aws, params)
    for instance in instances:
        _check_has_ebs_root(instance, "started")
        _check_state(instance, GONE | {"stopping"}, "started")
    return {"StartingInstances": [_change(aws, instance, _start) for instance in instances]}


def _start(aws: Aws, instance: Instance) -> None:
    if instance.state != "stopped":
        return
    host = placement.host_for_start(aws, instance)
    fault = aws.faults.take_start(instance, host and host.id)
    if fault and not fault.late:
        # The code that a full host gives, because an SDK would retry a server error and so hide the fault.
        raise ApiError("InsufficientCapacityOnHost", f"Dedicated host {instance.host} has insufficient capacity.")
    lifecycle.occupy(instance, host)
    lifecycle.boot(aws, instance, falls_to="stopped" if fault else None)


def stop(aws: Aws, params: Json) -> Json:
    instances = _named(aws, params)
    for instance in instances:
        _check_has_ebs_root(instance, "stopped")
        _check_state(instance, GONE | {"pending"}, "stopped")
        _check_unprotected(instance, instance.stop_protected, "disableApiStop", "stopped")
    return {"StoppingInstances": [_change(aws, instance, _stop) for instance in instances]}


def _stop(aws: Aws, instance: Instance) -> None:
    if instance.state == "running":
        instance.stops += 1
        lifecycle.stop(aws, instance)


def reboot(aws: Aws, params: Json) -> Json:
    """moto would bring a stopped instance back, with no slot."""
    for instance in _named(aws, params):
        _check_state(instance, {"pending", "stopping", "stopped"}, "rebooted")
    return {}


def terminate(aws: Aws, params: Json) -> Json:
    instances = _named(aws, params)
    for instance in instances:
        _check_unprotected(instance, instance.termination_protected, "disableApiTermination", "terminated")
        _check_unprotected(instance, instance.stop_protected, "disableApiStop", "terminated")
    return {"TerminatingInstances": [_change(aws, instance, _terminate) for instance in instances]}


def _terminate(aws: Aws, instance: Instance) -> None:
    if instance.state not in GONE:
        lifecycle.terminate(aws, instance)


def modify_placement(aws: Aws, params: Json) -> Json:
    [instance] = lookup.instances(aws, [params.get("InstanceId", "")])
    if not params.keys() & {"Affinity", "HostId", "Tenancy"}:
        raise missing("Affinity, HostId or Tenancy")
    _check_stopped(instance)
    tenancy = params.get("Tenancy", instance.tenancy)
    if tenancy != "host" and params.keys() & {"Affinity", "HostId"}:
        raise bad_combination("A host ID or an affinity cannot be used without a tenancy of 'host'")
    if family_of(instance.instance_type) == "t3" and (tenancy == "host") != (instance.tenancy == "host"):
        raise ApiError("InvalidRequest", "The tenancy of a T3 instance cannot be changed to or from 'host'.")
    if "HostId" in params:
        host = placement.named_host(aws, params["HostId"])
        if host.released:
            raise placement.wrong_state(host)
        placement.check_suits(host, instance.zone, instance.instance_type)
    on_host = tenancy == "host"
    instance.tenancy = tenancy
    instance.host = params.get("HostId", instance.host) if on_host else None
    instance.affinity = params.get("Affinity", instance.affinity or "default") if on_host else None
    return {"Return": True}


def modify_attribute(aws: Aws, params: Json) -> Any:
    """Only the type is the lab's. Whether the instance's host runs it shows at the start."""
    [instance] = lookup.instances(aws, [params.get("InstanceId", "")])
    by_name = params.get("Value") if params.get("Attribute") == "instanceType" else None
    if (wanted := params.get("InstanceType", {}).get("Value", by_name)) is None:
        return aws.moto.invoke("ModifyInstanceAttribute", params)
    _check_stopped(instance)
    if not any(known["InstanceType"] == wanted for known in aws.moto.ec2.instance_types):
        raise ApiError("InvalidInstanceAttributeValue", f"'{wanted}' is not a valid value for instanceType.")
    if instance.hibernates:
        raise ApiError("UnsupportedOperation", "The type of an instance that is enabled for hibernation cannot change.")
    instance.instance_type = wanted
    return {}


def _named(aws: Aws, params: Json) -> list[Instance]:
    if not params.get("InstanceIds"):
        raise bad_combination("No instances specified")
    return lookup.instances(aws, params["InstanceIds"])


def _change(aws: Aws, instance: Instance, change: Callable[[Aws, Instance], None]) -> Json:
    before = _state(instance)
    change(aws, instance)
    return {"InstanceId": instance.id, "PreviousState": before, "CurrentState": _state(instance)}


def _state(instance: Instance) -> Json:
    return {"Name": instance.state, "Code": STATE_CODES[instance.state]}


def _check_state(instance: Instance, refused: set[str], verb: str) -> None:
    if instance.state in refused:
        raise ApiError(
            "IncorrectInstanceState", f"The instance '{instance.id}' is not in a state from which it can be {verb}."
        )


def _check_stopped(instance: Instance) -> None:
    if instance.state != "stopped":
        raise ApiError("IncorrectInstanceState", f"The instance '{instance.id}' is not in the 'stopped' state.")


def _check_has_ebs_root(instance: Instance, verb: str) -> None:
    if instance.root != "ebs":
        raise ApiError(
            "UnsupportedOperation",
            f"The instance '{instance.id}' does not have an 'ebs' root device type and cannot be {verb}.",
        )


def _check_unprotected(instance: Instance, protected: object, attribute: str, verb: str) -> None:
    # One form of ModifyInstanceAttribute leaves text in moto's record.
    if str(protected).lower() == "true":
        raise ApiError(
            "OperationNotPermitted",
            f"The instance '{instance.id}' may not be {verb}. "
            f"Modify its '{attribute}' instance attribute and try again.",
        )
