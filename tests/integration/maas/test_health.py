"""site_health on a provider that has no Ceph, and cannot ask a host itself."""


def test_it_waits_for_the_machine_to_be_on(site, maas):
    machine = maas.hosts["lxd-host-2"].node
    machine.power = "off"
    result = site.call("site_health", hosts=["lxd-host-1", "lxd-host-2"], wait_timeout=0, fails="unhealthy")
    assert result["waiting_for"] == ["lxd-host-2 to be online (its machine lxd-host-2 is powered off)"]

    maas.faults.call("GET", "vm-hosts", lambda: setattr(machine, "power", "on"), skip=2)

    assert site.call("site_health", hosts=["lxd-host-2"], wait_timeout=20)["healthy"]


def test_a_host_that_cannot_take_vms_is_not_back(site, maas):
    maas.hosts["lxd-host-2"].node.power = "error"

    assert "to be fit for VMs" in site.call("site_health", hosts=["lxd-host-2"], check=True)["summary"]


def test_noout_does_nothing(site, maas):
    result = site.call("site_health", hosts=["lxd-host-1"], noout=True)

    assert (result["has_ceph"], result["changed"], maas.writes) == (False, False, [])


def test_a_reboot_cannot_be_insisted_on(site):
    site.call("site_health", hosts=["lxd-host-1"], booted_after=0, fails="invalid_input")
