"""Trouble on the way to AWS, at each request of a run: once, which must not matter, and for good."""

import json
import re
import sys

import pytest
from integration.aws import stories
from integration.aws.shared import ANY_HOST, bury, entry, intents, sent, where
from integration.aws.stories import begin, calls_of

from ansible_collections.berth.placement.plugins.module_utils._providers.aws import client
from lab.faults import SPOILED
from lab.serving import Reply
from support.soak import sample

TELLERS = (stories.provision, stories.deprovision, stories.drain, stories.restore, stories.resize_onto_a_new_host)
REPLIES = {
    **SPOILED,
    "other JSON": Reply(200, "OK", b'{"status": "ok"}'),
    "bytes": Reply(200, "OK", b"\xff\xfe\x00"),
    "bad gateway": Reply(502, "Bad Gateway", b"<html>Bad Gateway</html>", "text/html"),
    "429": Reply(429, "Too Many Requests", b"slow down", "text/plain"),
}
KINDS = (*REPLIES, "throttled", "500")
SLOW = ("hang", "trickle")
NEXT_STEP = re.compile(r"run it again|rerun", re.IGNORECASE)


def order(aws, kind, **when):
    if kind == "expired":
        aws.faults.expire_credentials(when["skip"])
    elif kind == "throttled":
        aws.faults.throttle(".*", when["times"], when["skip"])
    elif kind == "500":
        aws.faults.error(".*", "InternalError", 500, **when)
    else:
        aws.faults.spoil(".*", REPLIES[kind], **when)


def requests_for(server, kind, kinds, quick):
    """Each kind meets every action of the API, and between them they meet every request of every run."""
    everything = [(teller, *one) for teller in TELLERS for one in enumerate(calls_of(server, teller))]
    by_action = {made.action: (teller, index, made) for teller, index, made in everything}
    chosen = [*by_action.values(), *everything[kinds.index(kind) :: len(kinds)]]
    for number, (teller, index, made) in sample(enumerate(chosen), quick, seed=kind):
        print(f"{teller.__name__}: {kind} at request {index + 1}, {made.action}")
        yield begin(server, teller), index, number % 2 == 0 and kind != "429"


@pytest.mark.sweep
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_that_passes_needs_no_rerun(server, kind):
    for story, index, after_effect in requests_for(server, kind, KINDS, quick=1):
        order(story.aws, kind, skip=index, times=1, after_effect=after_effect)

        story.run(**({"api_timeout": 1} if kind in SLOW else {}))

        assert story.aws.calls[index].status != 200 or story.aws.calls[index].error
        story.check()


LASTING = ("reset", "html", "throttled", "500", "expired")


@pytest.mark.sweep
@pytest.mark.parametrize("kind", LASTING)
def test_a_fault_that_lasts_is_explained_and_a_rerun_finishes(server, kind):
    for story, index, after_effect in requests_for(server, kind, LASTING, quick=2):
        aws = story.aws
        order(aws, kind, skip=index, times=1, after_effect=after_effect)
        aws.faults.call(".*", lambda aws=aws: order(aws, kind, skip=0, times=None), skip=index + 1)

        result = story.attempt()

        assert result["error"]["code"] in ("unreachable", "unclear_reply", "login_failed", "task_failed"), result
        assert NEXT_STEP.search(result["msg"]), result["msg"]
        if any(one.service == "ec2" and one.status == 200 and not one.error for one in aws.writes):
            assert result["changed"]
            assert {"done", "failed"} & {step["state"] for step in result["steps"]}
        if any(one.state == "stopped" for one in aws.instances):
            assert "STOPPED" in result["msg"]
        bury(aws)
        story.finish()


@pytest.mark.parametrize("action", ["GetCallerIdentity", "DescribeHosts", "GetParametersByPath"])
def test_a_reply_that_is_not_from_aws_is_never_taken_for_an_empty_listing(aws, site, action):
    for kind in ("html", "empty", "other JSON", "bytes"):
        aws.faults.clear()
        aws.faults.spoil(action, REPLIES[kind], times=None)

        assert "(HTTP 200) is not from AWS's API" in site.call("fleet_info", fails="unreachable")["msg"]


@pytest.mark.parametrize("kind", SLOW)
def test_a_reply_that_never_ends_is_given_up(aws, site, kind, monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", ())
    aws.faults.spoil(".*", kind, times=None)

    assert "sts:GetCallerIdentity" in site.call("fleet_info", api_timeout=1, fails="unreachable")["msg"]


def test_pages_that_never_end_are_given_up(aws, site):
    aws.faults.spoil("GetParametersByPath", Reply(200, "OK", b'{"Parameters": [], "NextToken": "a"}'), times=None)

    assert "go round in a circle" in site.call("fleet_info", fails="api_error")["msg"]


def test_a_write_is_not_repeated_while_its_outcome_cannot_be_read(aws, site):
    host = aws.add_host()
    aws.faults.drop("CreateTags")
    aws.faults.call("CreateTags", lambda: aws.faults.drop("DescribeHosts", times=None))

    site.cordon(host.id, fails="unclear_reply")

    assert len(sent(aws, "CreateTags")) == 1


def test_an_order_whose_reply_is_lost_keeps_its_intent_if_the_lease_cannot_be_read_before_the_next_try(aws, site):
    aws.faults.drop("AllocateHosts")
    aws.faults.call("AllocateHosts", lambda: aws.faults.error("GetParametersByPath", "ExpiredTokenException"))

    site.provision(entry("web", own_host=True), fails="unclear_reply")

    assert len(intents(aws)) == 1


def test_a_profile_whose_credentials_cannot_be_renewed_is_a_failed_login(aws, site, tmp_path, monkeypatch):
    stale = {"Version": 1, "AccessKeyId": "id", "SecretAccessKey": "hush", "Expiration": "2001-01-01T00:00:00Z"}
    (tmp_path / "keys.py").write_text(f"print({json.dumps(stale)!r})")
    (tmp_path / "config").write_text(f"[profile old]\ncredential_process = {sys.executable} {tmp_path}/keys.py\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))

    result = site.call("fleet_info", access_key=None, secret_key=None, profile="old", fails="login_failed")

    assert "Renew the credentials" in result["msg"]


def test_an_instance_is_not_called_stopped_when_only_the_read_after_its_start_is_refused(aws, site):
    source, target = aws.add_host().id, aws.add_host().id
    aws.add_instance("web", source, "m5.large")
    aws.faults.call("StartInstances", lambda: aws.faults.expire_credentials(skip=1))

    message = site.drain(source, allow="restart", policy=ANY_HOST, fails="login_failed")["msg"]

    assert ("It is STOPPED" in message, where(aws)) == (False, [("web", target, "running")])


@pytest.mark.parametrize("moment", ["StopInstances", "ModifyInstancePlacement", "StartInstances"])
@pytest.mark.parametrize("end", ["source", "target"])
def test_a_host_that_fails_in_the_middle_of_a_move_leaves_the_instance_running_on_the_other(aws, site, end, moment):
    source, target = aws.add_host(), aws.add_host()
    aws.add_instance("web", source, "m5.large")
    failing, sound = (source, target) if end == "source" else (target, source)
    aws.faults.call(moment, lambda: setattr(failing, "state", "permanent-failure"))

    result = site.drain(source.id, allow="restart", policy=ANY_HOST, fails="task_failed" if end == "target" else None)

    assert (where(aws), intents(aws)) == ([("web", sound.id, "running")], [])
    assert end == "source" or f"is running on {source.id} again" in result["msg"]


def test_an_instance_that_loses_both_hosts_is_said_to_be_stopped_until_it_is_given_a_third(aws, site):
    hosts = [aws.add_host(), aws.add_host()]
    web = aws.add_instance("web", hosts[0], "m5.large")
    aws.faults.call("StartInstances", lambda: [setattr(host, "state", "permanent-failure") for host in hosts])
    options = {"allow": "restart", "policy": ANY_HOST}

    for _ in range(2):
        assert "It is STOPPED" in site.drain(hosts[0].id, **options, fails="task_failed")["msg"]
    third = aws.add_host().id
    aws.client("ec2", site.connection["endpoint_url"]).modify_instance_placement(InstanceId=web.id, HostId=third)
    site.drain(hosts[0].id, **options)

    assert (where(aws), intents(aws)) == ([("web", third, "running")], [])
