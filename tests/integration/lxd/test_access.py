"""Logging in, and what a login must be able to see."""

import pytest
from integration.lxd.helpers import entry, every_flavour, exported

from lab.lxd import Server
from lab.lxd.sites import empty_site
from support.modules import Site, findings


@pytest.fixture
def https(server):
    return lambda login: Site({"provider": "lxd", "api_url": server.https_url, **login})


@every_flavour
def test_a_trusted_certificate_changes_the_site(lxd, https):
    https(lxd.add_login()).provision(entry("web"))

    assert lxd.where() == {"web": ("m1", "Running")}


def test_the_environment_supplies_the_login_and_incus_is_another_name(lxd, server):
    variables = {f"LXD_{key.upper()}": str(path) for key, path in lxd.add_login().items()}
    site = Site({"provider": "incus", "environment": {"LXD_URL": server.https_url, **variables}})

    assert list(exported(site)[0]) == ["m1", "m2", "m3"]


@every_flavour
def test_a_restricted_certificate_is_refused(lxd, https):
    lxd.add_project("shop")

    result = https(lxd.add_login(projects=["shop"])).drain("m1", fails="missing_privileges", check=True)

    assert "cannot see every project" in result["msg"]


@pytest.mark.parametrize("flavour", ["5.21", "6.9"])
def test_a_fine_grained_login_needs_the_whole_server(lxd, https):
    operator = lxd.add_fine_grained_login(("project", "/1.0/projects/default", "operator"), name="operator")
    viewer = https(lxd.add_fine_grained_login(("server", "/1.0", "viewer"), name="viewer"))

    https(operator).select(entry("web"), fails="missing_privileges")
    assert viewer.select(entry("web"))["placements"]
    assert "needs `admin`" in viewer.provision(entry("web"), fails="missing_privileges")["msg"]
    assert findings(viewer.call("site_check"), "privileges")[0][0] == "warning"
    assert lxd.writes == []


def test_an_unknown_certificate_is_told_how_to_become_trusted(lxd, https):
    stranger = empty_site().add_login("stranger")

    assert "trust add" in https(stranger).call("fleet_info", fails="login_failed")["msg"]


def test_nothing_is_sent_to_a_server_with_another_certificate(lxd, https):
    login = lxd.add_login()

    wrong = https(login | {"server_cert": login["client_cert"]}).call("fleet_info", fails="tls_error")
    unpinned = https(login | {"server_cert": None}).call("fleet_info", fails="tls_error")

    assert ("another certificate" in wrong["msg"], "`server_cert`" in unpinned["msg"]) == (True, True)
    assert lxd.requests == []


def test_a_member_that_is_down_is_passed_over(lxd, server):
    with Server(lxd) as gone:
        dead = gone.https_url
    site = Site({"provider": "lxd", "api_url": [dead, server.https_url], **lxd.add_login()})

    assert site.provision(entry("web"))["changed"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"api_url": "http://127.0.0.1:8443"}, "api_url: not accepted"),
        ({"api_url": "https://ops:hunter2hunter2@127.0.0.1"}, "api_url: not accepted"),
        ({"api_url": ["unix:/one", "unix:/two"]}, "api_url: not accepted"),
        ({"api_url": "unix:one"}, "a socket needs no login"),
        ({"client_key": None}, "client_key: missing"),
        ({"client_key": "absent.key"}, "No such file"),
        ({"client_key": "-----BEGIN PRIVATE KEY-----hunter2hunter2"}, "not its text"),
        ({"client_key": __file__}, "its key with no password"),
        ({"server_cert": __file__}, "a PEM certificate"),
        ({"validate_certs": False}, "leave out"),
        ({"api_token": "a:b:c"}, "LXD takes"),
        ({"provider": "maas"}, "client_cert: goes with provider `lxd`"),
    ],
)
def test_a_wrong_connection_is_explained(lxd, https, change, words):
    result = https(lxd.add_login() | change).call("fleet_info", fails="invalid_input")

    assert words in result["msg"]
    assert "hunter2" not in result["msg"]


def test_a_socket_that_is_not_there(tmp_path):
    site = Site({"provider": "lxd", "api_url": f"unix:{tmp_path}/none", "api_timeout": 1})

    assert "No such file" in site.call("fleet_info", fails="unreachable")["msg"]


@pytest.mark.parametrize("how", ["html", "empty"])
def test_a_reply_from_something_else_never_passes_for_an_empty_site(lxd, site, clock, how):
    lxd.add_vm("web", "m1")
    lxd.faults.spoil("GET", "/instances", how, times=None)

    assert "not from LXD's API" in site.drain("m1", fails="unreachable")["msg"]
