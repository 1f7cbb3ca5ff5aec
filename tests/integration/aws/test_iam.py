"""The IAM policy that docs/aws.md gives."""

import json
import re
from pathlib import Path

from botocore import xform_name
from botocore.session import Session
from integration.aws.shared import billed, entry, offer, pool, scaling

ROOT = Path(__file__).parents[3]
SOURCE = ROOT / "plugins" / "module_utils" / "_providers" / "aws"
# The first needs no permission, and the others are no calls of Berth's.
UNLISTED, IMPLIED = {"sts:GetCallerIdentity"}, {"iam:PassRole", "kms:CreateGrant"}


def documented():
    [policy] = re.findall(r"```json\n(.*?)```", (ROOT / "docs" / "aws.md").read_text(), re.DOTALL)
    return {action for statement in json.loads(policy)["Statement"] for action in statement["Action"]}


def in_the_source():
    source = "".join(path.read_text() for path in SOURCE.rglob("*.py"))
    for service, method in re.findall(r'(ec2|ssm|sts|kms)\.(?:read|write|pages|dry_run)\(\s*"(\w+)"', source):
        operations = {xform_name(name): name for name in Session().get_service_model(service).operation_names}
        yield f"{service}:{operations[method]}"


def test_it_names_every_call_in_the_source_and_no_other():
    assert documented() - IMPLIED == set(in_the_source()) - UNLISTED


def test_a_whole_life_cycle_is_allowed_by_it_and_uses_all_of_it(aws, site):
    aws.allowed_actions = documented()
    aws.moto.ec2.create_key_pair("ops", "rsa", {})
    block = {"iam_instance_profile": "web", "key_name": "ops", "security_groups": [aws.add_security_group("web")]}
    vms = entry("web", disk=10, aws=block)

    [host] = pool(site)["host_ids"]
    pool(site, host_recovery=True, tags={"team": "a"})
    site.provision(vms)
    aws.add_volume(aws.instance("web"), aws.add_key())
    site.call("vm_autoscale", **scaling())
    site.drain(host, allow="restart", host_offers=[offer()])
    site.restore(host)
    site.delete(vms)
    site.call("dedicated_host", name="pool", state="absent")

    assert {f"{one.service}:{one.action}" for one in aws.calls} - UNLISTED == documented() - IMPLIED
    assert ({one.error for one in aws.calls}, billed(aws)) == ({None, "DryRunOperation"}, [])


def test_reading_needs_no_write_and_a_change_without_the_lease_is_refused_before_it_buys(aws, site):
    aws.allowed_actions = {action for action in documented() if re.search(":(Describe|Get)", action)}

    preview = site.provision(entry("web", own_host=True), check=True)
    assert (preview["changed"], "may only read" in preview["warnings"][0]) == (True, True)
    assert "ssm:PutParameter" in site.provision(entry("web", own_host=True), fails="missing_privileges")["msg"]
    assert aws.hosts == {}
