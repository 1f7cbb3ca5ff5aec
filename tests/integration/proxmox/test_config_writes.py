"""A write to a VM's config is not atomic, so what can be refused is refused first, and a rerun finishes the rest."""

import pytest

from lab.proxmox.access import ALL_PRIVILEGES
from support.modules import entry, findings

WEB = entry("web", tags="prod", ssh_keys="ssh-ed25519 AAAA me@here", network="vmbr0", disk=10)
BOUNDS = {"min": {"cpu": 1, "memory": "1GiB"}, "max": {"cpu": 8, "memory": "16GiB"}}


def token_without(cluster, *privileges):
    return cluster.add_token(f"u{len(cluster.access.tokens)}@pve!x", {"/": ALL_PRIVILEGES - set(privileges)})


def assert_finished(cluster):
    web = cluster.guest("web")
    assert (web.running, web.pending, web.memory_mib, "prod" in web.tags) == (True, {}, 4096, True)
    assert ("sshkeys" in web.config, {"description", "protection"} & web.config.keys()) == (True, set())
    assert [name for name in cluster.pools if "intent" in name] == []


@pytest.mark.parametrize("check", [False, True])
def test_a_registered_tag_is_refused_up_front(cluster, site, check):
    cluster.options["registered-tags"] = "prod;secret"

    result = site.provision(
        WEB, api_token=token_without(cluster, "Sys.Modify"), check=check, fails="missing_privileges"
    )

    assert ("Sys.Modify on /" in result["msg"], "'prod'" in result["msg"], cluster.writes) == (True, True, [])


def test_so_is_adding_or_dropping_one_later(cluster, site):
    token = token_without(cluster, "Sys.Modify")
    site.provision(WEB)
    cluster.options["registered-tags"] = "prod;secret"
    cluster.requests.clear()

    for tags in ("prod,secret", "other"):
        site.provision({**WEB, "tags": tags}, api_token=token, fails="missing_privileges")

    assert cluster.writes == []


def test_a_registered_tag_that_stays_as_it_is_needs_nothing(cluster, site):
    cluster.options["registered-tags"] = "prod"
    cluster.guests[9000].tags = ["prod"]
    token = token_without(cluster, "Sys.Modify")

    host = site.provision(WEB, api_token=token)["vms"][0]["host"]

    assert site.drain(host, api_token=token)["complete"]


def test_a_vm_whose_tag_was_registered_in_mid_run_is_finished_once_the_limit_is_lifted(cluster, site):
    token = token_without(cluster, "Sys.Modify")
    cluster.faults.call("POST", "/clone", lambda: cluster.options.update({"registered-tags": "prod"}))
    site.provision(WEB, api_token=token, fails="missing_privileges")
    del cluster.options["registered-tags"]

    site.provision(WEB, api_token=token)

    assert_finished(cluster)


@pytest.mark.parametrize("key", ["protection", "cores", "net0", "tags", "description"])
@pytest.mark.parametrize("last", [False, True])
def test_a_creation_that_is_refused_at_any_key_is_finished_by_the_rerun(cluster, site, key, last):
    cluster.guests[9000].config["protection"] = 1
    cluster.faults.halt_config_write(key, last=last)
    site.provision(WEB, fails="api_error")

    site.provision(WEB)

    assert_finished(cluster)


def test_a_pending_deletion_of_the_description_hides_no_proof(cluster, site):
    cluster.faults.halt_config_write("cores")
    site.provision(WEB, fails="api_error")
    cluster.guest("web").pending["description"] = None

    site.provision(WEB)

    assert_finished(cluster)


def test_a_half_made_vm_can_be_deleted_though_its_template_is_protected(cluster, site):
    cluster.guests[9000].config["protection"] = 1
    cluster.faults.halt_config_write("cores")
    site.provision(WEB, fails="api_error")

    site.delete(WEB)

    assert list(cluster.guests) == [9000]


def test_marks_that_are_only_pending_do_not_pass_for_written(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1")

    def stop_halfway():
        vm.pending["tags"] = cluster.requests[-1].params["tags"]
        del vm.config["tags"]

    cluster.faults.drop("PUT", "/qemu/100/config", after_effect=True)
    cluster.faults.call("GET", "/resources", lambda: cluster.requests[-1].status == 0 and stop_halfway(), times=None)
    site.drain("pve1")

    assert ("berth.home.pve1" in vm.tags, vm.pending) == (True, {})


def test_marks_that_were_left_pending_do_not_come_back_at_a_restart(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1", tags="theirs")
    site.drain("pve1")

    def leave_pending():
        vm.pending["tags"], vm.tags = vm.config["tags"], ["theirs"]

    cluster.faults.call("POST", "/qemu/100/migrate", leave_pending)
    site.restore("pve1")

    assert (vm.node, vm.tags, vm.pending) == ("pve1", {"theirs"}, {})


@pytest.mark.parametrize("key", ["cores", "memory", "vcpus"])
def test_a_resize_that_is_refused_halfway_leaves_a_vm_that_starts(cluster, site, key):
    vm = cluster.add_vm(100, "vm", "pve1", cores=2, vcpus=2)
    policy = {"vm_overrides": [{"name": "vm", "bounds": BOUNDS, "autoscale": True}]}
    task = {"policy": policy, "metrics": {"vm": {"load": 4, "memory_used": "4GiB"}}, "allow": "restart"}
    cluster.faults.halt_config_write(key, last=True)

    site.call("vm_autoscale", fails="api_error", **task)
    assert (vm.pending, vm.stops) == ({}, 0)

    site.call("vm_autoscale", **task)
    assert (vm.running, vm.pending, vm.vcpus > 2, vm.memory_mib > 4096) == (True, {}, True, True)


@pytest.mark.parametrize(
    ("settings", "privilege", "path"),
    [
        ({"cpu": "custom-common"}, "Mapping.Use", "/mapping/cpu/common"),
        ({"ide0": "cdrom,media=cdrom"}, "Sys.Console", "/"),
        ({"hostpci0": "mapping=gpu"}, "Mapping.Use", "/mapping/pci/gpu"),
        ({"usb0": "mapping=dongle"}, "Mapping.Use", "/mapping/usb/dongle"),
        ({"virtiofs0": "share,cache=auto"}, "Mapping.Use", "/mapping/dir/share"),
        ({"rng0": "source=/dev/hwrng"}, "Mapping.Use", "/mapping/hwrng"),
    ],
)
def test_what_cloning_a_template_takes_is_named_up_front(cluster, site, version, settings, privilege, path):
    cluster.add_cpu_model("common")
    for kind, name in (("pci", "gpu"), ("usb", "dongle"), ("dir", "share")):
        cluster.add_mapping(kind, name, nodes=["pve1"])
    cluster.guests[9000].config |= settings
    token = token_without(cluster, privilege)

    if version == 9 or "cpu" not in settings:
        assert f"{privilege} on {path}" in site.provision(WEB, api_token=token, fails="missing_privileges")["msg"]
        assert f"{privilege} on {path}" in findings(site.call("site_check", api_token=token), "templates")[0][1]
        assert cluster.writes == []
        token = cluster.token
    assert site.provision(WEB, api_token=token)["changed"]


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"hostpci0": "0000:01:00.0"}, "missing_privileges", "root@pam"),
        ({"scsi1": "/dev/sdb,size=4G"}, "invalid_input", "/dev/sdb"),
    ],
)
def test_a_template_that_cannot_be_cloned_is_refused_up_front(cluster, site, settings, code, words):
    cluster.guests[9000].config |= settings

    assert (words in site.provision(WEB, fails=code)["msg"], cluster.writes) == (True, [])
