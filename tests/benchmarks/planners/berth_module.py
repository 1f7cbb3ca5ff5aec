"""`vm_host_select` as a process of its own, with the `file` provider."""

import json

from ..processes import module, play, playbook, write
from .berth import entries, fleet_file


def alone(case, folder):
    run = module(folder, "vm_host_select", **arguments(case, folder))
    return lambda: list(json.loads(run().output)["placements"].items())


def in_a_playbook(case, folder):
    answer = folder / "placements.json"
    tasks = [
        {"berth.placement.vm_host_select": arguments(case, folder), "register": "chosen"},
        {"ansible.builtin.copy": {"content": "{{ chosen.placements | to_json }}", "dest": str(answer)}},
    ]
    run = playbook(folder, play(folder / "playbook.json", *tasks))

    def call():
        run()
        return list(json.loads(answer.read_text()).items())

    return call


def arguments(case, folder):
    fleet = write(folder / "fleet.json", fleet_file(case))
    return {"provider": "file", "fleet_file": fleet, "vms": entries(case), "policy": {"strategy": case.strategy}}
