"""What Berth adds to the cpu time of `ansible-playbook`."""

import tempfile
from pathlib import Path

from ..batches import MIXES, STRATEGIES, batch
from ..clusters import cluster
from ..planners import berth_module
from ..processes import least_cpu, play, playbook, write
from ..table import BERTH, Row, duration, ratio_row

_PROVISION_SECONDS = 5.75


def rows(bench):
    with tempfile.TemporaryDirectory() as folder:
        return [row(Path(folder), bench.quick) for row in (small_drain, large_batch, counted_entries)]


def small_drain(folder, quick):
    connection = _connection(folder, cluster(8, vms_a_host=5))
    drain = playbook(folder, "berth.placement.drain", "--check", berth_connection=connection, berth_hosts="h0")
    ping = playbook(folder, play(folder / "ping.json", {"ansible.builtin.ping": {}}))
    times = least_cpu([drain, ping], rounds=1 if quick else 3)
    return ratio_row("`drain --check` on 8 hosts, against a playbook with one `ping`", 1.3, *times)


def large_batch(folder, quick):
    vms = 120 if quick else 10_000
    arguments = berth_module.arguments(batch(vms, MIXES[0], STRATEGIES[0]), folder)
    tasks = {
        "select.json": {"berth.placement.vm_host_select": arguments | {"vms": "{{ wanted }}"}, "register": "chosen"},
        "fact.json": {"ansible.builtin.set_fact": {"chosen": "{{ wanted }}"}},
    }
    runs = [playbook(folder, play(folder / name, task), wanted=arguments["vms"]) for name, task in tasks.items()]
    times = least_cpu(runs, rounds=1 if quick else 2)
    return ratio_row(f"{vms:,} VMs through `ansible-playbook`, against a `set_fact` of the same list", 1.4, *times)


def counted_entries(folder, quick):
    each = 10 if quick else 100
    connection = _connection(folder, cluster(10 * each, vms_a_host=0, zones=3))
    vms = [{"name": f"app{number}", "count": each, "cpu": 2, "memory": "4GiB"} for number in range(each)]
    provision = playbook(folder, "berth.placement.provision", "--check", berth_connection=connection, berth_vms=vms)
    [seconds] = least_cpu([provision], rounds=1 if quick else 2)
    work = f"`provision --check` of {each} entries with `count: {each}`, on {10 * each:,} hosts"
    return Row(work, f"{_PROVISION_SECONDS} s", seconds <= _PROVISION_SECONDS, {BERTH: duration(seconds)})


def _connection(folder, fleet):
    return {"provider": "file", "fleet_file": write(folder / "fleet.json", fleet)}
