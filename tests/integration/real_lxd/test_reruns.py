"""Each job on the real daemon: a preview and a second run send no write, and reading does not grow with the site."""

WEB = {"name": "web", "cpu": 1, "memory": "256MiB", "image": "tiny"}
BOUNDS = {"min": {"cpu": 1, "memory": "256MiB"}, "max": {"cpu": 2, "memory": "1GiB"}}
SCALING = {"bounds": BOUNDS, "memory_slot": "256MiB", "autoscale": {}}


def test_a_preview_and_a_second_run_write_nothing(berth, real_lxd):
    real_lxd.add_project("shop")
    real_lxd.add_vm("legacy", "m3", None, None, project="shop")
    restart = {"allow": "restart"}
    jobs = [
        ("vm", {"vms": [WEB | SCALING]}),
        ("vm", {"vms": [{"name": "legacy", "tags": ["old"]}], "state": "adopted"}),
        ("cp_tag", {"cluster": "edge", "vms": ["legacy"]}),
        ("cp_tag", {"cluster": "edge", "vms": ["legacy"], "state": "absent"}),
        ("vm_autoscale", {"vms": ["web"], "metrics": {"web": {"load": 3}}}),
        ("host_maintenance", {"hosts": ["m3"], "state": "cordoned"}),
        ("host_maintenance", {"hosts": ["m3"], "state": "drained", **restart}),
        ("host_maintenance", {"hosts": ["m3"], "state": "in_service", **restart}),
        ("vm", {"vms": ["web"], "state": "absent"}),
    ]
    seen = []
    for module, options in jobs:
        outcomes = []
        for check in (True, False, False):
            real_lxd.requests.clear()
            outcomes.append((berth.call(module, check=check, **options)["changed"], bool(real_lxd.writes)))
        assert outcomes == [(True, False), (True, True), (False, False)], (module, options)
        seen.append({vm["name"]: (vm["location"], vm["config"].get("limits.cpu")) for vm in real_lxd.vms()})

    assert [seen[index].get("web") for index in (0, 4, 8)] == [("m1", "1"), ("m1", "2"), None]
    assert [seen[index]["legacy"][0] == "m3" for index in (5, 6, 7)] == [True, False, True]


def test_reading_makes_no_request_for_each_instance(berth, real_lxd):
    def requests_with(*names):
        for name in names:
            real_lxd.add_vm(name, "m2", running=False)
        real_lxd.requests.clear()
        assert berth.call("fleet_info")["fleet"]["vms"]
        return sorted(request.target for request in real_lxd.requests)

    assert requests_with("a") == requests_with("b", "c", "d")
