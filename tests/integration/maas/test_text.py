"""Secrets stay out of all that Berth shows or stores, and names stay text in all that it sends."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from integration.maas.helpers import HOST_1, HOST_2, add_made, entry, quick_site, sent

from ansible_collections.berth.placement.plugins.module_utils._frontend.relay_variables import PROGRESS_VARIABLE
from lab.serving import Reply
from support.modules import call

USER_DATA = "#cloud-config\nchpasswd:\n  list: root:correct-horse-battery-staple\n"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ops@example.com"
ENCODINGS = {
    "plain": str,
    "escaped": repr,
    "quoted": lambda text: quote(f"&value={text}"),
    "form": quote_plus,
    "cut": lambda text: text[3:-3],
}


@pytest.fixture
def provision(maas, site, tmp_path):
    """Returns all the text that a run leaves: its result with the plan, its progress, and what it stored."""

    def run(fails, **keys):
        (progress := tmp_path / "progress").touch()
        web = entry("web", user_data=USER_DATA, **keys)
        result = site.provision(web, fails=fails, environment={PROGRESS_VARIABLE: str(progress)})
        assert "web" in progress.read_text()
        return f"{result} {progress.read_text()} {[one.params for one in maas.writes if one.op != 'deploy']}"

    return run


def assert_hidden(shown, *secrets):
    pieces = [secret[start : start + 12] for secret in secrets for start in range(len(secret) - 11)]
    assert pieces
    assert [piece for piece in pieces if piece in shown] == []


def test_a_run_that_works_shows_and_stores_no_secret(maas, provision):
    assert_hidden(provision(None), *maas.api_key.split(":"), USER_DATA, sent(maas, "deploy")[0].params["user_data"][0])


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_what_a_server_echoes_of_the_key_or_the_user_data_is_starred_out(maas, provision, encode):
    secrets = [*maas.api_key.split(":"), USER_DATA, base64.b64encode(USER_DATA.encode()).decode()]
    maas.faults.reply("POST", "op=deploy", 400, "cannot use " + " or ".join(map(encode, secrets)))

    shown = provision("api_error")

    assert "400 cannot use " in shown
    assert_hidden(shown, *secrets)


@pytest.mark.parametrize("keys", [{}, {"ssh_keys": SSH_KEY}], ids=["alone", "joined"])
def test_user_data_that_a_failed_deployment_quotes_is_starred_out(maas, provision, keys):
    maas.faults.fail_stage("deploying", message="cloud-init failed at 'root:correct-horse-battery-staple'")

    shown = provision("task_failed", **keys)

    assert "cloud-init failed at '********'" in shown
    assert_hidden(shown, USER_DATA)


@pytest.mark.parametrize("where", ["location", "reason", "path", "query", "whole", "page"])
def test_a_key_in_an_address_or_a_header_is_not_shown(maas, site, where):
    key, url = maas.api_key, site.connection["api_url"]
    replies = {
        "location": Reply(302, "Found", headers={"Location": f"/login/{key}/?next={quote(key)}"}),
        "reason": Reply(403, f"No {key}"),
    }
    maas.faults.spoil("GET", "", replies.get(where, "reset"), times=None)
    urls = {"path": url.replace("/MAAS", f"/{key}/MAAS"), "query": f"{url}?key={key}", "whole": key}
    if where == "page":
        maas.faults.clear()
    options = {"api_url": urls.get(where, url), "url": f"{url}/r/machines?key={key}"}

    result = call("vm_info", **site.connection | options)

    assert result["failed"]
    assert_hidden(str(result), *key.split(":"))


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_neither_the_key_nor_user_data_follows_a_redirect_of_a_write(maas, serve, provision, status):
    elsewhere = quick_site()
    maas.faults.redirect("POST", "op=deploy", serve(elsewhere).connection["api_url"] + "/api/2.0/version/", status)

    assert "where the key is not sent" in provision("api_error")
    assert elsewhere.requests == []


def test_a_servers_words_cannot_drive_a_terminal(maas, site):
    maas.faults.reply("GET", "vm-hosts", 400, "no\x1b[2J\rway\x07")

    assert site.call("fleet_info", fails="api_error")["msg"].startswith("GET vm-hosts/: 400 no [2J way")


@pytest.mark.parametrize("name", ["a&op=release", "../tags/#?", "50% [x]+y", "хост"])
def test_a_hosts_name_stays_text_in_a_filter(maas, site, name):
    maas.add_host(name, zone="far")
    web, other = maas.add_vm("web", name), maas.add_vm("other", HOST_1)

    site.drain(name, allow="shutdown", owner=name, reason=f'"}} {name}')

    assert (web.power, other.power) == ("off", "on")
    assert {one.params["pod"][0] for one in maas.requests if "pod" in one.params} == {name}
    assert site.restore(name, owner=name)["hosts"][0]["cordons"] == []


@pytest.mark.parametrize("reference", ["web&id=", "../web", "web/?op=release", "*"])
def test_a_reference_that_is_no_hostname_or_id_finds_nothing(maas, site, reference):
    add_made(maas, "web", HOST_1)

    assert not site.delete(reference)["changed"]
    assert not site.delete({"id": reference})["changed"]
    assert [one for one in maas.requests if one.machines_listed] == []


def test_an_edited_record_cannot_aim_a_request_at_a_machine(maas, site):
    victim = maas.add_vm("victim", HOST_2)
    token = f"x/../../machines/{victim.system_id}"
    intent = {"version": 1, "action": "create", "name": "old", "vm_id": "old", "host": "gone", "token": token}
    maas.add_tag("berth-intent-x", json.dumps(intent))

    site.cordon(HOST_1, fails="bad_marks")

    assert maas.vms == [victim]


def test_a_cordon_record_with_other_tags_than_a_cordons_is_refused(maas, site):
    site.cordon(HOST_1)
    (tag,) = (tag for name, tag in maas.tags.items() if name.startswith("berth-cordon-"))
    tag.comment = json.dumps(json.loads(tag.comment) | {"tags": 5})

    assert tag.name in site.restore(HOST_1, fails="bad_marks")["msg"]


def test_a_storage_pools_name_cannot_add_a_disk(maas, site):
    maas.add_host("odd", zone="far", storage={"fast),more:900(slow": 1000})

    assert "cannot name the storage pool" in site.provision(entry("web", zone="far"), fails="api_error")["msg"]
    assert sent(maas, "compose") == []
