"""site_check."""

import pytest
from integration.proxmox.test_access import documented

from lab.proxmox.sites import ceph_site
from support.modules import findings


@pytest.fixture
def cluster(version):
    return ceph_site(version)


def test_it_tells_what_berth_sees_and_only_reads(cluster, site, version):
    result = site.call("site_check")

    assert findings(result, "login") == [("ok", "root@pam!lab")]
    assert findings(result, "version")[0][1].startswith(f"Proxmox VE {version}.")
    assert findings(result, "vms") == [
        ("ok", "6 VMs, of which 3 can move live"),
        ("warning", "dns-1, dns-2 can move only by a restart"),
        ("warning", "gpu-1 cannot move"),
    ]
    assert "pve3" in result["summary"].splitlines()[-1]
    assert (result["changed"], cluster.writes, cluster.token.partition("=")[2] in str(result)) == (False, [], False)


@pytest.mark.parametrize("job", ["Drain", "Resize", "Provision"])
def test_the_documented_privileges_pass_and_none_can_be_left_out(cluster, site, job):
    def fit_for(acl):
        token = cluster.add_token(f"u{len(cluster.requests)}@pve!x", acl)
        return findings(site.call("site_check", api_token=token), "privileges")[0][1].split(", ")

    acl = documented("Read", "Change", job)

    assert job.lower() in fit_for(acl)
    for path, names in documented("Change", job).items():
        for name in names:
            assert job.lower() not in fit_for(acl | {path: [one for one in acl[path] if one != name]}), name


def test_an_auditor_is_told_what_to_add(cluster, site):
    result = site.call("site_check", api_token=cluster.add_token("ops@pve!x", documented("Read")))

    assert findings(result, "privileges")[:2] == [
        ("ok", "read"),
        ("warning", "to drain, add Pool.Allocate on /pool/berth; VM.Config.Options, VM.Migrate, VM.PowerMgmt on /vms"),
    ]


def test_each_template_is_judged(cluster, site):
    cluster.add_template(9001, "bare", "pve2", cloudinit=False)
    cluster.add_template(9002, "elastic", "pve2", hotplug="cpu,memory", numa=1)
    cluster.add_template(9003, "no-numa", "pve2", hotplug="memory")

    found = {message.split()[0]: (state, message) for state, message in findings(site.call("site_check"), "templates")}

    assert found["debian-12"] == ("ok", "debian-12 (9000 on pve1): on ceph, with cloud-init; a resize needs a restart")
    assert found["elastic"][1].endswith("cpu and memory can grow live")
    assert (found["bare"][0], "no cloud-init drive" in found["bare"][1]) == ("warning", True)
    assert (found["no-numa"][0], "`numa: 1`" in found["no-numa"][1]) == ("warning", True)


def test_a_cluster_without_a_template_is_fit_for_all_else(cluster, site):
    cluster.remove_guest(9000)

    assert [state for state, _ in findings(site.call("site_check"), "templates")] == ["warning"]


def test_a_refused_login_is_a_finding_too(site):
    result = site.call("site_check", api_token="root@pam!lab=wrong-secret", fails="login_failed")

    assert [(one["topic"], one["state"]) for one in result["checks"]] == [("login", "failed")]
    assert "wrong-secret" not in str(result)


def test_a_cluster_without_quorum_is_unfit(cluster, site):
    for node in ("pve2", "pve3"):
        cluster.nodes[node].online = False

    assert findings(site.call("site_check", fails="unfit"), "quorum")[0][0] == "failed"
