"""Where credentials go, what a message may show, and names that must stay text."""

import base64
import json
from urllib.parse import quote

import pytest
from fakepve.certs import make_cert
from integration.aws.shared import ANY_HOST, billed, entry, offer, pool, sent, where

from ansible_collections.berth.placement.plugins.module_utils._frontend.relay_variables import PROGRESS_VARIABLE
from lab.aws import Server
from lab.aws.sites import empty_site
from lab.serving import Reply
from support.modules import Site

SECRET_KEY, TOKEN, USER_DATA = "KEYa1b2/c3d4+e5f6", "TOKENg7h8/i9j0+k1l2==", "#!/bin/sh\npassword=m3n4o5p6q7\n"
ENCODED = base64.b64encode(USER_DATA.encode()).decode()
ECHO = f"Saw {SECRET_KEY} {TOKEN} {quote(TOKEN, safe='')} {USER_DATA!r} {ENCODED[:-5]}..."
TRACES = ("a1b2", "g7h8", "i9j0", "m3n4o5", ENCODED[16:26])


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_certificates_are_verified_by_default_and_an_endpoint_without_a_scheme_is_https(aws, tmp_path):
    certificate, key, _ = make_cert(str(tmp_path), hosts=("127.0.0.1",))
    with Server(aws, tls=(certificate, key)) as server:
        site = Site({"provider": "aws", **aws.connection(server.url.removeprefix("https://") + "/")})

        assert "Set `ca_path`" in site.call("fleet_info", fails="tls_error")["msg"]
        assert aws.calls == []
        trusting, careless = site.call("fleet_info", ca_path=certificate), site.call("fleet_info", validate_certs=False)
        assert trusting["fleet"] == careless["fleet"]


@pytest.mark.parametrize("status", [301, 307])
@pytest.mark.parametrize("action", ["GetCallerIdentity", "DescribeHosts", "PutParameter"])
def test_credentials_do_not_follow_a_redirect(aws, site, serve, action, status):
    elsewhere = empty_site()
    moved = Reply(status, "Moved", headers={"Location": serve(elsewhere).connection["endpoint_url"]})
    aws.faults.spoil(action, moved, times=None)

    assert "is a redirect" in site.cordon(aws.add_host().id, fails="api_error")["msg"]
    assert elsewhere.calls == []


ECHOES = {
    "a refusal": lambda aws: aws.faults.error("RunInstances", "InvalidParameterValue", 400, ECHO),
    "a server error": lambda aws: aws.faults.error("RunInstances", "InternalError", 500, ECHO, times=None),
    "a page": lambda aws: aws.faults.spoil("RunInstances", Reply(400, "Bad", ECHO.encode()), times=None),
    "broken XML": lambda aws: aws.faults.spoil(
        "RunInstances", Reply(200, "OK", f"<RunInstancesResponse>{ECHO}".encode()), times=None
    ),
    "a later call": lambda aws: aws.faults.error("DeleteParameter", "ValidationException", 400, ECHO, skip=1),
}


@pytest.mark.parametrize("echo", ECHOES)
def test_no_secret_shows_even_if_the_server_echoes_it(aws, site, echo, tmp_path):
    progress = tmp_path / "progress"
    progress.touch()
    login = {"secret_key": SECRET_KEY, "session_token": TOKEN, "environment": {PROGRESS_VARIABLE: str(progress)}}
    options = {"vms": [entry("web", own_host=True, user_data=USER_DATA)], **login}
    ECHOES[echo](aws)

    seen = [site.call("vm", **options, fails="api_error" if echo in ("a refusal", "a later call") else "unclear_reply")]
    seen.append(aws.parameters)
    aws.faults.clear()
    seen += [site.call("vm", **options), progress.read_text(), aws.instance("web").tags, aws.billed[0].tags]

    assert (aws.instance("web").user_data, "FAILED" in progress.read_text()) == (USER_DATA, True)
    assert [trace for trace in TRACES if trace in json.dumps(seen)] == []


def test_a_profiles_session_token_is_hidden_too(aws, site, tmp_path, monkeypatch):
    keys = f"[job]\naws_access_key_id = id\naws_secret_access_key = key\naws_session_token = {TOKEN}\n"
    (tmp_path / "credentials").write_text(keys)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    aws.faults.error("DescribeHosts", "AuthFailure", 401, f"Bad token: {TOKEN}")

    result = site.call("fleet_info", access_key=None, secret_key=None, profile="job", fails="login_failed")

    assert result["msg"] == "ec2:DescribeHosts: AuthFailure: Bad token: ********"


@pytest.mark.parametrize(("image", "in_the_filter"), [("debian-*", r"debian-\*"), ("debian-1?", r"debian-1\?")])
def test_an_images_name_is_no_pattern(aws, site, image, in_the_filter):
    result = site.provision(entry("web", image=image), host_offers=[offer()], fails="invalid_input")

    assert f"there is no AMI '{image}'" in result["msg"]
    assert sent(aws, "DescribeImages")[0]["Filters"][0]["Values"] == [in_the_filter]


def test_names_and_tags_stay_text(aws, site):
    odd = {"a*": "<b>&{{ c }}?", "größe": '"\\'}
    [host] = pool(site, "p?", tags=odd)["host_ids"]
    [other] = pool(site, "p1")["host_ids"]
    site.provision(entry("web", pool="p?", tags=odd))
    stranger = aws.add_instance("*", other, "m5.large")

    assert odd.items() <= aws.instance("web").tags.items() & aws.hosts[host].tags.items()
    assert site.provision(entry("web", pool="p?", tags=odd))["changed"] is False
    assert [vm["id"] for vm in site.call("vm_info", name="*")["vms"]] == [stranger.id]
    site.delete("*", "w?b")
    site.call("dedicated_host", name="p*", state="absent")
    assert (where(aws), billed(aws)) == ([("*", other, "running"), ("web", host, "running")], sorted([host, other]))


def test_a_strangers_name_tag_is_found_in_either_unicode_form_and_cannot_steer_a_terminal(aws, site):
    host = aws.add_host(instance_family="m5")
    accented = aws.add_instance("cafe\u0301", host, "m5.large")
    aws.add_instance("a\u202eb", host, "m5.large")

    assert [vm["id"] for vm in site.call("vm_info", name="caf\u00e9")["vms"]] == [accented.id]
    assert sorted(vm["name"] for vm in site.call("fleet_info")["fleet"]["vms"]) == ["a\\u202eb", "caf\u00e9"]


@pytest.mark.parametrize("marked", ["at its launch", "later"])
def test_an_instance_with_copied_tags_is_never_taken_for_ours_and_is_terminated_only_by_id(aws, site, marked):
    host = aws.add_host(instance_family="m5")
    site.provision(entry("web", control_plane="prod"), policy=ANY_HOST)
    if marked == "later":
        site.provision(entry("web", control_plane="prod", tags={"new": "1"}), policy=ANY_HOST)
    ours = aws.instance("web")
    copy = aws.add_instance("web", host, "m5.large", tags=ours.tags)
    before = dict(copy.tags)

    assert [one["id"] for one in site.call("cp_tag", cluster="prod", vms=[ours.id])["members"]] == [ours.id]
    assert [vm["id"] for vm in site.provision(entry("web"), policy=ANY_HOST)["vms"]] == [ours.id]
    assert [site.delete("web")["changed"] for _ in range(2)] == [True, False]
    site.provision(entry("web"), policy=ANY_HOST, fails="name_taken")
    assert (aws.instances, copy.tags) == ([copy], before)
    site.delete({"id": copy.id})
    assert aws.instances == []
