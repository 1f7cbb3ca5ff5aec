"""What the AWS tests ask for, and how they read an account."""

import json

from support.modules import call

A, B = "us-east-1a", "us-east-1b"
ANY_HOST = {"host_overrides": [{"name": "*"}]}
WRITES = "(?!Describe|Get|DryRun).*"
# An M5 host holds two of the first, and one of the second.
HALF, WHOLE = "m5.12xlarge", "m5.24xlarge"
BOUNDS = {"min": {"cpu": 2, "memory": "4GiB"}, "max": {"cpu": 96, "memory": "384GiB"}}


def entry(name, instance_type="m5.large", **keys):
    return {"name": name, "instance_type": instance_type, "image": "debian-12", **keys}


def mac(aws, name, **keys):
    """An entry for a Mac, with an image that suits it."""
    return entry(name, "mac2.metal", image=aws.add_image("macos", architecture="arm64_mac"), **keys)


def offer(name="m5", zones=(A,), **keys):
    kind = {} if "instance_type" in keys else {"instance_family": "m5"}
    return {"name": name, "zones": list(zones), "max": 5, **kind, **keys}


def scaling(rules=None, **options):
    """The options of a `vm_autoscale` in which every VM has opted in, and by default `web` wants four cores."""
    opted_in = {"name": "*", "bounds": BOUNDS, "autoscale": {"shrink": True}, "move": "auto", **(rules or {})}
    policy = {**ANY_HOST, "vm_overrides": [opted_in]}
    return {"policy": policy, "metrics": {"web": {"load": 3}}, "allow": "restart", **options}


def pool(site, name="pool", **options):
    """Ensures a standing pool."""
    kind = {} if "instance_type" in options else {"instance_family": "m5"}
    return site.call("dedicated_host", name=name, **{"zone": A, **kind, **options})


def actions(result):
    return [step["action"] for step in result["plan"]["steps"]]


def sent(aws, action):
    return [one.params for one in aws.calls if one.action == action and not one.params.get("DryRun")]


def ec2_writes(aws):
    return [one.action for one in aws.writes if one.service == "ec2"]


def billed(aws):
    return sorted(host.id for host in aws.billed)


def intents(aws):
    """With the records that go with them."""
    return [name for name in aws.parameters if "intent" in name or "origin" in name]


def where(aws):
    """Each instance's name, host and state. It is a list, so that one made twice shows."""
    aws.settle()
    return sorted((one.name, one.host, one.state) for one in aws.instances)


def lease_is_free(aws):
    leases = {int(name.rpartition("-")[2]): value for name, value in aws.parameters.items() if "lease" in name}
    return json.loads(leases[max(leases)])["released"]


def plant(aws, name, **content):
    with aws.lock:
        value = json.dumps({"version": 1, **content})
        aws.moto.ssm.put_parameter(f"/berth/{name}", None, value, "String", None, None, True, None, "text", None, None)


def cut_off(aws):
    """From now on no write has any effect, which is all that AWS sees of a run's death."""
    aws.faults.error(WRITES, "InternalError", 500, times=None)


def bury(aws):
    """Lets writes through again, and spares the next run the minute that it would watch the dead lease for."""
    aws.faults.clear()
    for name, value in aws.parameters.items():
        if "lease" in name:
            plant(aws, name.removeprefix("/berth/"), **{**json.loads(value), "lifetime": 0})


def die_before(action, aws, site, module, skip=0, **options):
    aws.faults.call(action, lambda: cut_off(aws), skip=skip)
    assert call(module, **site.connection, concurrency=1, **options)["failed"]
    bury(aws)


def die_after(writes, aws):
    """Nothing gets through after that many writes, and what the last one began is still under way."""

    def look():
        if len(aws.writes) == writes:
            aws.faults.error(".*", "InternalError", 500, times=None)

    aws.faults.call(WRITES, lambda: setattr(aws, "state_seconds", 3600), skip=writes - 1)
    aws.faults.call(".*", look, times=None)
