"""Credentials go only to the API and come back in nothing, and text stays text."""

import json
from urllib.parse import quote_plus

import pytest

from lab.proxmox.sites import empty_site
from support.modules import entry


@pytest.fixture
def version():
    return 9


@pytest.fixture(params=["token", "password"])
def login(request, cluster):
    cluster.password = cluster.access.password = "s3cret  &/word"
    by_password = {"api_token": None, "api_user": cluster.user, "api_password": cluster.password}
    return by_password if request.param == "password" else {}


def secrets(cluster, login):
    if not login:
        return [cluster.token.partition("=")[2]]
    tickets = [part for text, ticket in cluster.access.tickets.items() for part in (text, ticket.csrf)]
    return [cluster.password, quote_plus(cluster.password), *tickets]


@pytest.mark.parametrize("where", ["refusal", "proxy", "redirect", "task", "warning"])
def test_a_secret_that_the_server_echoes_is_shown_nowhere(cluster, site, login, where, tmp_path):
    def echo():
        text, faults = "got " + " and ".join(secrets(cluster, login)), cluster.faults
        {
            "refusal": lambda: faults.reply("POST", "/start", 400, text),
            "proxy": lambda: faults.reply("POST", "/start", 595, text, times=None),
            "redirect": lambda: faults.redirect("POST", "/start", f"{site.connection['api_url']}/login?next={text}"),
            "task": lambda: faults.fail_task("qmstart", log=text),
            "warning": lambda: faults.warn_task("qmstart", log=text),
        }[where]()

    cluster.faults.call("POST", "/start", echo)
    (progress := tmp_path / "progress").touch()
    fails = {"proxy": "unreachable", "task": "task_failed", "warning": None}.get(where, "api_error")

    result = site.provision(entry("web"), **login, environment={"BERTH_PROGRESS_FILE": str(progress)}, fails=fails)

    stored = [pool.comment for pool in cluster.pools.values()], cluster.guests[100].config
    everything = json.dumps([result, stored, progress.read_text()])
    assert progress.read_text()
    assert ("redirects to" if where == "redirect" else "got ********") in everything
    assert [secret for secret in (*secrets(cluster, login), "s3cret") if secret in everything] == []


@pytest.mark.parametrize("status", [301, 307])
def test_credentials_never_follow_a_redirect(cluster, site, serve, login, status):
    other = empty_site()
    elsewhere = serve(other).connection["api_url"]
    for method, path in (("GET", "/version"), ("POST", "/access/ticket")):
        cluster.faults.redirect(method, path, f"{elsewhere}/api2/json{path}", status)

    assert f"redirects to {elsewhere}," in site.call("fleet_info", **login, fails="api_error")["msg"]
    assert other.requests == []


def test_user_data_is_refused_without_being_shown(site):
    assert "hunter2" not in str(site.provision(entry("web", user_data="password: hunter2"), fails="invalid_input"))


def test_odd_text_stays_text_in_tags_and_records(cluster, site):
    odd = "../Ü;berth.move.never&x=%41#{{7*7}}"
    site.provision(entry("web", anti_affinity=[odd]))
    site.cordon("pve3", owner=odd, reason=odd)

    fleet = site.call("fleet_info")["fleet"]

    cordon = fleet["hosts"][2]["cordons"][0]
    assert (cordon["owner"], cordon["reason"], fleet["vms"][0]["anti_affinity"]) == (odd, odd, [odd])
    assert "berth.move.never" not in cluster.guests[100].tags
    assert site.restore("pve3", owner=odd)["changed"]


@pytest.mark.parametrize("keys", [{"name": "web/../100"}, {"name": "web?x=1"}, {"tags": ["a;berth.name.db"]}])
def test_a_name_or_tag_that_proxmox_would_read_otherwise_is_refused(cluster, site, keys):
    site.provision({**entry("web"), **keys}, fails="invalid_input")

    assert cluster.writes == []
