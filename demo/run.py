"""Provision, drain and restore on a simulated site, with the real playbooks: run.py [PROVIDER]."""

from __future__ import annotations

import os
import pkgutil
import re
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import tours
from tours import Chapter, Tour

DEMO = Path(__file__).resolve().parent
sys.path.insert(0, str(DEMO.parent / "tests"))

from lab.aws.environment import seal_this_process, sealed  # noqa: E402

PROVIDERS = sorted(module.name for module in pkgutil.iter_modules(tours.__path__))
# Settings meant for a real site must not reach these runs.
FOREIGN = ("BERTH_", "ANSIBLE_", *(f"{provider.upper()}_" for provider in PROVIDERS))
TASK_FAILED = 2  # ansible-playbook's exit status


def bold(text: str) -> str:
    return f"\033[1m{text}\033[0m" if sys.stdout.isatty() and "NO_COLOR" not in os.environ else text


def heading(title: str, note: str) -> None:
    print(f"\n{bold(f'=== {title} '.ljust(80, '='))}\n{textwrap.fill(note, 80, break_on_hyphens=False)}\n")


class Demo:
    def __init__(self, provider: str, tour: Tour, site: Any, login: Mapping[str, str]) -> None:
        self.tour = tour
        self.site = site
        self.inventory = f"inventories/{provider}"
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN)}
        self.environment = sealed(inherited) | {
            **login,
            "ANSIBLE_CONFIG": str(DEMO / "ansible.cfg"),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            # ansible-core 2.19 imports something that cryptography has deprecated, and says so on every start.
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
        }

    def play(self, command: str, quiet: bool = False, status: int = 0) -> str:
        """Run a playbook, and return its output if `quiet` kept that off the screen."""
        arguments = ["-i", self.inventory, *shlex.split(command)]
        print(bold(f"$ ansible-playbook {shlex.join(arguments)}"), flush=True)
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), *arguments],
            cwd=DEMO,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode != status:
            sys.exit(f"{done.stdout or ''}The playbook ended with status {done.returncode}, not {status}.")
        self.site.settle()
        return done.stdout or ""

    def repeat(self, command: str) -> None:
        print("\nA second run has nothing to do:")
        writes = len(self.site.writes)
        output = self.play(command, quiet=True)
        recap = re.search(r"^localhost .* changed=0 .*", output, re.MULTILINE)
        if not recap or len(self.site.writes) != writes:
            sys.exit(f"{output}The second run changed something.")
        print(" ".join(recap[0].split()))

    def show_who_is_where(self) -> None:
        with self.site.lock:
            layout = self.tour.layout(self.site)
        for host, vms in layout.items():
            print(f"  {host} | " + "  ".join(name if up else f"{name} (stopped)" for name, up in sorted(vms)))
        if not layout:
            print("  (no hosts)")

    def tell(self, chapter: Chapter) -> None:
        writes = len(self.site.writes)
        command = chapter.command if isinstance(chapter.command, str) else chapter.command(self.site)
        self.play(command, status=TASK_FAILED if chapter.outcome == "is blocked" else 0)
        self.show_who_is_where()
        if chapter.outcome == "changes":
            self.repeat(command)
        elif len(self.site.writes) != writes:
            sys.exit("That run should have changed nothing.")


def main(provider: str = "proxmox") -> None:
    if provider not in PROVIDERS:
        sys.exit(f"There is no demo for PROVIDER={provider!r}. Choose one of: {', '.join(PROVIDERS)}.")
    seal_this_process()  # a lab may load boto3 too
    tour: Tour = import_module(f"tours.{provider}").TOUR
    site = tour.site()
    with tour.server(site) as server:
        login = tour.login(site, server.url)
        demo = Demo(provider, tour, site, login)
        heading("The site", tour.introduction)
        demo.show_who_is_where()
        for number, chapter in enumerate(tour.chapters, 1):
            heading(f"{number}. {chapter.title}", chapter.note)
            demo.tell(chapter)
    heading("Done", f"For a real site, copy demo/{demo.inventory} and set {tour.real_login or ' and '.join(login)}.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
