"""What LXD 5.0.2 does. Each test runs against the real daemon and against the simulator, so the two cannot drift."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.lxd import certificates
from lab.lxd.client import Client
from lab.lxd.flavours import FLAVOURS
from lab.lxd.sites import empty_site

TINY = {"type": "image", "alias": "tiny"}
STOPPED_MOVE = {"migration": True, "live": False}
MARK = {"user.mark": "x"}


@pytest.fixture
def api(site):
    return Client(site.url)


def tried(api, method, path, body=None, headers=None, **query):
    """The status of a request, and why it or its operation failed."""
    answer = api.send(method, path, body, headers, **query)
    return answer.status, api.outcome(answer)


def differing(api, table):
    """Each row is a request, its status, and words of its failure. Return the rows that came out otherwise."""
    outcomes = [(row, tried(api, *row[:3])) for row in table]
    return [
        (row, got) for row, got in outcomes if got[0] != row[3] or row[4] not in got[1] or bool(row[4]) != bool(got[1])
    ]


def unlike(simulated, real, path=""):
    """Where the simulator has a key that the daemon lacks, or a value of another type."""
    if type(simulated) is not type(real):
        return [f"{path}: {simulated!r} for {real!r}"]
    if isinstance(real, list):
        return unlike(simulated[0], real[0], f"{path}[]") if simulated and real else []
    if isinstance(real, dict):
        return [fault for key in simulated for fault in unlike(simulated[key], real.get(key), f"{path}.{key}")]
    return []


def test_replies_have_the_shape_of_the_real_ones(real_lxd):
    paths = """/1.0 /1.0/cluster /1.0/resources?target=m2 instances/web instances/web/state instances/off/state
    instances?recursion=2&all-projects=true storage-pools/local/resources?target=m2 projects/default/state
    instances/web?recursion=1""".split()  # noqa: SIM905
    listings = ("cluster/members", "cluster/groups", "projects", "profiles", "images", "networks", "storage-pools")
    paths += [*listings, *(f"{path}?recursion=1" for path in listings)]
    replies = []
    for site in (empty_site("5.0.2"), real_lxd):
        site.add_vm("web", "m2")
        site.add_vm("off", "m2", running=False)
        replies.append({path: site.api.send("GET", path).json for path in paths})
        replies[-1]["operation"] = site.api.send("DELETE", "instances/off").json

    assert unlike(*replies) == []


def test_it_has_the_extensions_of_its_release_and_none_of_a_later_one(api):
    server, known = api.get(""), {name for flavour in FLAVOURS.values() for name in flavour.extensions}

    assert known.intersection(server["api_extensions"]) == FLAVOURS["5.0.2"].extensions
    assert (server["environment"]["server"], server["environment"]["server_version"]) == ("lxd", "5.0.2")
    assert api.get("", target="m3")["environment"]["server_name"] == "m3"


def test_refusals(site, api):
    site.add_vm("web", "m2")
    site.add_vm("kept", "m2", running=False, config={"security.protection.delete": "true"})
    new = {"name": "new", "source": TINY}
    table = [
        ("GET", "nothing", None, 404, "not found"),
        ("GET", "instances/none", None, 404, "Instance not found"),
        ("GET", "instances?project=none", None, 200, ""),
        ("GET", "profiles?project=none", None, 404, "Project not found"),
        ("GET", "profiles/none", None, 404, "Profile not found"),
        ("GET", "projects/none", None, 404, "Project not found"),
        ("GET", "operations/none", None, 404, "Operation not found"),
        ("GET", "networks/none?target=m2", None, 404, "Network not found"),
        ("GET", "resources?target=none", None, 404, "Cluster member not found"),
        ("GET", "cluster/members/m1/state", None, 501, "not implemented"),
        ("GET", "placement-groups", None, 404, "not found"),
        ("GET", "auth/identities/current", None, 404, "not found"),
        ("POST", "instances", new | {"name": "a_b"}, 400, "Invalid instance name"),
        ("POST", "instances", new | {"name": "a.b"}, 400, "Invalid instance name"),
        ("POST", "instances", new | {"name": "1a"}, 400, "Invalid instance name"),
        ("POST", "instances", new | {"name": "a" * 64}, 400, "Invalid instance name"),
        ("POST", "instances", new | {"source": TINY | {"alias": "none"}}, 404, "Image alias not found"),
        ("POST", "instances", new | {"profiles": ["none"]}, 500, "doesn't exist"),
        ("POST", "instances", new | {"config": {"limits.cpu": 2}}, 400, "cannot unmarshal"),
        ("POST", "instances?target=none", new, 404, "not found"),
        ("POST", "instances?project=none", new, 404, "Project not found"),
        ("POST", "instances", new | {"name": "web"}, 202, "already exists"),
        ("POST", "instances", new | {"config": {"limit.cpu": "1"}}, 202, "Unknown configuration key"),
        ("POST", "instances", new | {"config": {"limits.cpu": "0.5"}}, 202, "Invalid CPU limit syntax"),
        ("POST", "instances", new | {"config": {"limits.memory": "1.5GiB"}}, 202, "Invalid value"),
        ("POST", "instances", new | {"profiles": []}, 202, "No root device could be found"),
        (
            "POST",
            "instances",
            new | {"devices": {"eth0": {"type": "nic", "network": "none"}}},
            202,
            "Network not found",
        ),
        ("PUT", "instances/web/state", {"action": "start"}, 202, "already running"),
        ("PUT", "instances/kept/state", {"action": "stop"}, 202, "already stopped"),
        ("PATCH", "instances/web", {"config": {"limit.cpu": "1"}}, 500, "Unknown configuration key"),
        ("DELETE", "instances/web", None, 400, "Instance is running"),
        ("DELETE", "instances/kept", None, 202, "is protected"),
        ("POST", "instances/web", {"name": "other"}, 202, "Renaming of running"),
        ("POST", "instances/kept", {"name": "web"}, 409, "already in use"),
        ("POST", "instances/web?target=m2", STOPPED_MOVE, 202, "must be different"),
        ("POST", "instances/web?target=m1", {"migration": True}, 202, "CRIU"),
        ("POST", "projects", {"name": "default"}, 409, "already exists"),
        ("POST", "profiles", {"name": "default"}, 500, "The profile already exists"),
        ("DELETE", "profiles/none", None, 404, "Profile not found"),
        ("PUT", "profiles/none", {}, 404, "Profile not found"),
    ]

    assert differing(api, table) == []
    assert site.where() == {"web": ("m2", "Running"), "kept": ("m2", "Stopped")}


def test_a_failed_operation_is_http_200(site, api):
    site.add_vm("web", "m2", running=False)

    waited = api.send("GET", api.send("PUT", "instances/web/state", {"action": "stop"}).json["operation"] + "/wait")

    assert (waited.status, waited.json["type"], waited.metadata["status"]) == (200, "sync", "Failure")


def test_nothing_checks_capacity_but_a_projects_quota(site, api):
    site.add_vm("huge", "m3", 64, "1TiB")
    site.add_project("shop", {"limits.memory": "1GiB"})
    site.add_vm("huge", "m3", memory=768, project="shop", running=False)
    new = {"name": "new", "source": TINY}
    table = [
        (
            "POST",
            "instances?project=shop&target=m1",
            new | {"config": {"limits.memory": "512MiB"}},
            500,
            "Reached maximum",
        ),
        ("POST", "instances?project=shop&target=m1", new, 500, 'has no "limits.memory" config'),
    ]

    assert differing(api, table) == []
    assert site.where() == {"huge": ("m3", "Running"), "shop/huge": ("m3", "Stopped")}
    assert api.get("projects/shop/state")["resources"]["memory"] == {"Limit": 1 << 30, "Usage": 768 << 20}


def test_profiles_apply_in_order_and_a_patch_merges(site, api):
    site.add_profile("small", {"limits.cpu": "1", "limits.memory": "1GiB", "user.from": "profile"})
    site.add_profile("large", {"limits.cpu": "2"})
    site.add_vm("web", "m2", None, None, profiles=["default", "small", "large"], config=MARK, running=False)
    api.do("PATCH", "instances/web", {"description": "theirs"})
    stale = {"If-Match": api.send("GET", "instances/web").headers["ETag"]}
    identity = site.vm("web")["config"]["volatile.cloud-init.instance-id"]

    first = tried(api, "PATCH", "instances/web", {"config": {"user.mark": "", "cloud-init.user-data": "#"}}, stale)
    second = tried(api, "PATCH", "instances/web", {"config": MARK}, stale)

    vm = site.vm("web")
    assert (first[0], second[0], vm["description"]) == (200, 412, "")
    assert [vm["expanded_config"][key] for key in ("limits.cpu", "limits.memory")] == ["2", "1GiB"]
    assert not {"user.mark", "user.from"} & set(vm["config"])
    assert vm["config"]["volatile.cloud-init.instance-id"] != identity
    assert tried(api, "DELETE", "profiles/large") == (500, "Profile is currently in use")


def test_of_many_who_create_one_profile_one_wins(site, api):
    site.add_project("records", {"features.profiles": "true"})

    def create(number):
        return api.send(
            "POST", "profiles", {"name": "lease", "config": {"user.n": str(number)}}, project="records"
        ).status

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(create, range(6)))

    assert sorted(statuses) == [201, *[500] * 5]
    assert api.get("profiles/lease", project="records")["config"] == {"user.n": str(statuses.index(201))}
    assert api.get("profiles") == ["/1.0/profiles/default"]


def test_stopping_an_ephemeral_instance_deletes_it(site):
    site.add_vm("fleeting", "m2", ephemeral=True)

    site.power("fleeting", "stop")

    assert site.where() == {}


def test_a_move_keeps_the_keys_and_the_uuid_but_runs_cloud_init_again(site, api):
    site.add_vm("web", "m2", config=MARK)
    before = site.vm("web")

    api.do("POST", "instances/web", STOPPED_MOVE, target="m3")

    after = site.vm("web")
    keys = ("user.mark", "volatile.uuid", "volatile.cloud-init.instance-id")
    assert site.where() == {"web": ("m3", "Running")}
    assert [after["config"][key] == before["config"][key] for key in keys] == [True, True, False]
    assert after["created_at"] != before["created_at"]


def test_a_protected_instance_leaves_a_twin_and_a_backup_bars_a_move(site, api):
    site.add_vm("kept", "m2", running=False, config={"security.protection.delete": "true", **MARK})
    site.add_vm("saved", "m2", running=False)
    api.do("POST", "instances/saved/backups", {"name": "monday", "compression_algorithm": "none"})
    uuid = site.vm("kept")["config"]["volatile.uuid"]
    table = [
        ("POST", "instances/kept?target=m1", STOPPED_MOVE, 202, "is protected"),
        ("POST", "instances/kept?target=m1", STOPPED_MOVE, 202, "already exists"),
        ("POST", "instances/saved?target=m1", STOPPED_MOVE, 400, "has backups"),
    ]

    assert differing(api, table) == []
    twin = site.vm(f"lxd-move-of-{uuid}")
    assert (twin["location"], twin["config"]["volatile.uuid"], twin["config"]["user.mark"]) == ("m1", uuid, "x")
    assert site.where()["kept"] == ("m2", "Stopped")


def test_a_member_is_edited_whole(site, api):
    member = site.host("m2")
    table = [
        ("PATCH", "cluster/members/m2", {"config": MARK}, 400, "role cannot be dropped"),
        ("PUT", "cluster/members/m2", member | {"groups": []}, 400, "at least one group"),
        ("PUT", "cluster/members/m2", member | {"config": {"other": "x"}}, 500, "Invalid cluster configuration key"),
        ("PUT", "cluster/members/m2", member | {"config": MARK, "failure_domain": "east"}, 200, ""),
    ]

    assert differing(api, table) == []
    assert site.host("m2") == member | {"config": MARK, "failure_domain": "east"}
    roles = sorted(sorted(one["roles"]) for one in api.get("cluster/members", recursion=1))
    assert roles == [["database"], ["database"], ["database", "database-leader"]]


def test_placement_counts_instances_and_keeps_off_a_manual_member(site):
    site.add_vm("first", "m1", running=False)
    site.edit_host("m2", config={"scheduler.instance": "manual"})

    site.add_vm("huge", None, memory="12GiB", running=False)
    site.add_vm("aimed", "m2", running=False)

    assert {name: host for name, (host, _) in site.where().items()} == {"first": "m1", "huge": "m3", "aimed": "m2"}


def test_evacuation_overbooks_and_leaves_instances_stopped(site, api):
    site.add_vm("small", "m1", running=False)
    site.add_vm("large", "m2", memory="6GiB")
    site.add_vm("tied", "m2", config={"cluster.evacuate": "stop"})

    api.do("POST", "cluster/members/m2/state", {"action": "evacuate", "mode": "stop"})

    assert site.where() == {"small": ("m1", "Stopped"), "large": ("m3", "Running"), "tied": ("m2", "Stopped")}
    assert (site.host("m2")["status"], site.vm("large")["config"]["volatile.evacuate.origin"]) == ("Evacuated", "m2")
    table = [
        ("POST", "instances?target=m2", {"name": "new", "source": TINY}, 403, "evacuated"),
        ("PUT", "instances/tied/state", {"action": "start"}, 403, "evacuated"),
        ("POST", "instances/small?target=m2", STOPPED_MOVE, 202, ""),
        ("POST", "cluster/members/m2/state", {"action": "restore"}, 202, ""),
    ]
    assert differing(api, table) == []
    assert site.where() == {"small": ("m2", "Stopped"), "large": ("m2", "Running"), "tied": ("m2", "Running")}


def test_metrics_are_of_one_member(site, api):
    site.add_vm("measured", "m3", memory=512)
    site.add_vm("elsewhere", "m1")

    text = api.send("GET", "metrics", target="m3").body.decode()

    total = re.search(
        r'^lxd_memory_MemTotal_bytes{name="measured",project="default",type="container"} (.+)', text, re.M
    )
    assert (float(total[1]), "elsewhere" in text, text.split()[-1]) == (512 << 20, False, "EOF")
    assert 'lxd_cpu_seconds_total{cpu="0",mode="user",name="measured"' in text


def test_an_untrusted_certificate_gets_200_from_the_root(site):
    for certificate in (certificates.client("stranger"), None):
        stranger = Client(site.https_url, certificate)

        root = stranger.get("")

        assert (root["auth"], "environment" in root, stranger.send("GET", "instances").status) == (
            "untrusted",
            False,
            403,
        )


def test_what_a_restricted_certificate_may_do(site):
    site.add_project("shop", {"features.profiles": "true"})
    site.add_login("admin")
    site.add_login("tenant", projects=["shop"])
    admin, tenant = (Client(site.https_url, certificates.client(name)) for name in ("admin", "tenant"))
    table = [
        ("GET", "cluster/members", None, 200, ""),
        ("GET", "resources?target=m2", None, 200, ""),
        ("GET", "instances?project=shop", None, 200, ""),
        ("POST", "profiles?project=shop", {"name": "own"}, 201, ""),
        ("GET", "instances", None, 403, "not authorized"),
        ("GET", "instances?all-projects=true", None, 403, "not authorized"),
        ("PUT", "cluster/members/m2", site.host("m2"), 403, "not authorized"),
        ("POST", "projects", {"name": "new"}, 403, "not authorized"),
    ]

    assert differing(tenant, table) == []
    assert tenant.get("projects") == ["/1.0/projects/shop"]
    assert ["core.https_address" in (one.get("")["config"] or {}) for one in (admin, tenant)] == [True, False]
    assert (
        admin.get("")["environment"]["certificate_fingerprint"]
        == certificates.Certificate(site.server_cert, "").fingerprint
    )


def test_a_dead_member(site, api):
    site.add_vm("lost", "m3", config=MARK)
    site.add_vm("web", "m2", running=False)

    site.kill("m3")

    stub = next(vm for vm in site.vms() if vm["name"] == "lost")
    assert (
        json.dumps([stub[key] for key in ("status", "location", "config", "project")])
        == '["Error", "m3", null, "default"]'
    )
    assert (site.host("m3")["status"], "database" in site.host("m3")["roles"]) == ("Offline", True)
    table = [
        ("GET", "instances/lost", None, 500, "Missing event connection"),
        ("POST", "instances/web?target=m3", STOPPED_MOVE, 400, "is offline"),
        ("POST", "instances/lost?target=m1", STOPPED_MOVE, 202, "storage pool not found"),
        ("POST", "profiles", {"name": "record"}, 201, ""),
        ("PUT", "cluster/members/m3", site.host("m3") | {"config": MARK}, 200, ""),
    ]
    assert differing(api, table) == []

    site.revive()

    assert site.where()["lost"] == ("m3", "Running")
