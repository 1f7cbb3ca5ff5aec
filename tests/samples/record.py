"""Writes the samples of a release into the folder that is named. README.md says how to run it."""

import sys
from pathlib import Path

import yaml

from lab.aws.environment import seal_this_process
from samples.views import interface, outcome, stored, without_waiting
from support.snapshots import LABS
from support.stories import STORIES

# For each sample, the task of the story and the moment in it: its start (None), after so many steps of its saved
# plan (a number), or just before the write that has these words, which is where a killed run would have left it.
MOMENTS = {
    "proxmox": {
        "provision-plan": ("provision", 0),
        "create-intent": ("provision", "/config"),
        "provisioned": ("provision-again", None),
        "resizing": ("resize-live", "vcpus=4"),
        "drain-plan": ("drain", 2),
        "move-intent": ("drain", "/migrate"),
        "drained": ("restore", None),
        "noout": ("clear-noout", None),
        "resize-intent": ("resize-by-restart", "/status/start"),
    },
    "maas": {
        "provision-plan": ("provision", 0),
        "create-intent": ("provision", "name=berth-vm-"),
        "provisioned": ("provision-again", None),
        "drain-plan": ("drain", 1),
        "drained": ("restore", None),
        "replace-plan": ("replace", 2),
        "replace-intent": ("replace", "name=berth-vm-"),
        "replacement": ("replace", "op=allocate"),
    },
    "aws": {
        "provision-plan": ("provision", 0),
        "add-host-intent": ("provision", "DeleteParameter"),
        "create-intent": ("provision", "RunInstances"),
        "provisioned": ("provision-again", None),
        "resize-intent": ("resize-by-restart", "StartInstances"),
        "drain-plan": ("drain", 2),
        "move-intent": ("drain", "StartInstances"),
        "drained": ("restore", None),
        "purchases": ("delete", None),
        "left-by": ("delete-last", "ReleaseHosts"),
    },
}


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def live_through(provider, name, moment):
    """The site at that moment of the story, and the task that is to carry on from there."""
    with LABS[provider]() as lab:
        story = STORIES[provider](lab.state)
        for earlier in list(story)[: list(story).index(name)]:
            if "concurrency" in story[earlier] or "noout" in story[earlier]:
                lab.call(**story[earlier])
        task, taken = story[name], []
        if isinstance(moment, str):
            lab.on_write = lambda line: moment in line and "lease-" not in line and taken.append(lab.take())
            succeeded(lab.call(**task))
            return taken[0], task
        if moment is not None:
            task = task | {"plan": succeeded(lab.call(**task, check=True))["plan"]}
        if moment:
            succeeded(lab.call(**task, only_steps=list(range(1, moment + 1))))
        return lab.take(), task


def sample(provider, site, task):
    """With what the release itself reads there and makes of it, and its export."""
    with LABS[provider]() as lab:
        lab.plant(without_waiting(site))
        export = succeeded(lab.call("fleet_info"))["fleet"]
        result = succeeded(lab.call(**task))
        after = succeeded(lab.call("fleet_info"))["fleet"]
        return {"site": site, "reads": stored(export), "task": task, "outcome": outcome(result, after, lab)}, export


def write(path, content):
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data):
            return True

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.dump(content, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=160))


def main(folder):
    seal_this_process()
    write(folder / "interface.yml", interface(Path(__file__).parents[2]))
    for provider, moments in MOMENTS.items():
        for name, moment in moments.items():
            content, export = sample(provider, *live_through(provider, *moment))
            write(folder / provider / f"{name}.yml", content)
            if name == "drained":
                write(folder / f"{provider}-fleet.yml", export)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
