"""Changes of size, as Proxmox's source has them."""

import pytest

from lab.proxmox.model import MIB, Use

VM = "/nodes/pve1/qemu/120"


@pytest.fixture
def vm(site):
    return site.add_vm(120, "web", "pve1", cores=4, vcpus=2, hotplug="cpu,memory", numa=1, balloon=2048)


def pending(api):
    return {row["key"]: row.get("pending") for row in api.get(f"{VM}/pending") if row.keys() & {"pending", "delete"}}


def test_what_cannot_be_plugged_is_stored_and_shown_as_if_applied(api, vm):
    assert api.send("PUT", f"{VM}/config", vcpus=3, cores=8, balloon=0, delete="numa").status == 200

    assert (vm.vcpus, pending(api)) == (3, {"cores": 8, "balloon": 0, "numa": None})
    assert (api.get(f"{VM}/config")["cores"], api.get(f"{VM}/config", current=1)["cores"]) == (8, 4)
    api.send("PUT", f"{VM}/config", revert="numa,balloon")
    vm.running = False  # as when it is powered off from within
    assert (pending(api), api.run("POST", f"{VM}/status/start")[0], vm.cores) == ({"cores": 8}, "OK", 8)


def test_a_failed_hotplug_is_half_applied_and_stays_pending(api, vm):
    vm.plugs_left = 1

    answer = api.send("PUT", f"{VM}/config", vcpus=6, memory=8192)

    assert (answer.status, sorted(answer.body["errors"])) == (400, ["memory", "vcpus"])
    assert (vm.vcpus, vm.memory_mib, pending(api)) == (2, 4608, {"vcpus": 6, "memory": "8192"})


@pytest.mark.parametrize(("asked", "got"), [(65536, 66560), (3000, 2560)])
def test_a_hotplug_passes_a_size_that_is_off_the_ladder(api, vm, asked, got):
    assert (api.send("PUT", f"{VM}/config", memory=asked).status, vm.memory_mib, pending(api)) == (200, got, {})


def test_memory_cannot_go_below_the_balloon(api, vm):
    assert "balloon value too large" in api.send("PUT", f"{VM}/config", memory=1024).reason


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"memory": 65536}, "must be aligned to 2048"),
        ({"memory": 34816, "hugepages": "1024"}, "must be aligned to 2048"),
        ({"numa": 0}, "NUMA needs to be enabled"),
        ({"cores": 17}, "MAX 16 vcpus"),
        ({"vcpus": 5}, "QEMU exited"),
    ],
)
def test_some_sizes_do_not_start(api, vm, change, complaint):
    vm.power_off()
    vm.config |= change

    assert complaint in api.run("POST", f"{VM}/status/start")[0]


@pytest.mark.parametrize(("version", "step", "count"), [(8, 1800, 70), (9, 60, 1440)])
def test_history_has_each_versions_steps_and_gaps(api, vm, step, count):
    vm.history = lambda ago: Use(1, 100) if ago < 200 else None

    points = api.get(f"{VM}/rrddata", timeframe="day")

    assert (len(points), points[1]["time"] - points[0]["time"]) == (count, step)
    assert (points[-1]["cpu"], points[-1]["mem"], "cpu" in points[0], points[0]["maxcpu"]) == (0.5, 100 * MIB, False, 2)
