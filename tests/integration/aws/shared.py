"""What the AWS tests ask for, and how they read an account."""

import json
from itertools import count

from support.modules import call

A, B = "us-east-1a", "us-east-1b"
ANY_HOST = {"host_overrides": [{"name": "*"}]}
WRITES = "(?!Describe|Get).*"
# An M5 host holds two of the first, and one of the second.
HALF, WHOLE = "m5.12xlarge", "m5.24xlarge"


def entry(name, instance_type="m5.large", **keys):
    return {"name": name, "instance_type": instance_type, "image": "debian-12", **keys}


def offer(name="m5", zones=(A,), **keys):
    kind = {} if "instance_type" in keys else {"instance_family": "m5"}
    return {"name": name, "zones": list(zones), "max": 5, **kind, **keys}


def pool(site, name="pool", **options):
    """Ensures a standing pool."""
    kind = {} if "instance_type" in options else {"instance_family": "m5"}
    return site.call("dedicated_host", name=name, **{"zone": A, **kind, **options})


def actions(result):
    return [step["action"] for step in result["plan"]["steps"]]


def sent(aws, action):
    return [one.params for one in aws.calls if one.action == action]


def ec2_writes(aws):
    return [one.action for one in aws.writes if one.service == "ec2"]


def billed(aws):
    return sorted(host.id for host in aws.billed)


def intents(aws):
    return [name for name in aws.parameters if "intent" in name]


def where(aws):
    """Each instance's name, host and state. It is a list, so that one made twice shows."""
    aws.settle()
    return sorted((one.name, one.host, one.state) for one in aws.instances)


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


def die_after(writes, aws, site, module, **options):
    """Returns whether the run had more writes to make."""
    seen = count()
    aws.faults.call(WRITES, lambda: next(seen) == writes and cut_off(aws), times=None)
    call(module, **site.connection, concurrency=1, **options)
    bury(aws)
    return next(seen) > writes


def lose_reply(writes, aws, site, module, **options):
    """Loses the reply to one write. The run must succeed all the same. Returns whether it made that write."""
    before = len(aws.calls)
    aws.faults.drop(WRITES, skip=writes, after_effect=True)
    site.call(module, concurrency=1, **options)
    aws.faults.clear()
    return any(one.status == 0 for one in aws.calls[before:])
