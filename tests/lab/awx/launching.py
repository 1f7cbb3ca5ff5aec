"""Starts what AWX has stored, as AWX would, but with ansible-runner on this machine in place of a container."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ansible_runner
import yaml

from lab.awx import credentials, surveys
from lab.awx.controller import Awx, Json

_SECONDS = 300


@dataclass
class Job:
    succeeded: bool
    output: str
    artifacts: Json


class _Untrusting(yaml.SafeDumper):
    """AWX lets only a template's own variables hold Jinja."""

    def represent_data(self, data: Any) -> yaml.Node:
        return self.represent_scalar("!unsafe", data) if isinstance(data, str) else super().represent_data(data)


class Launcher:
    """`images` maps an execution environment's image to the environment variables that stand for it."""

    def __init__(self, awx: Awx, images: Mapping[str, Mapping[str, str]], folder: Path) -> None:
        self.awx, self.images, self.folder = awx, images, folder

    def job(self, name: str, job_type: str | None = None, **answers: Any) -> Job:
        template = self.awx.named("job_templates", name)
        asked = job_type if template["ask_job_type_on_launch"] else None
        return self.run(template, surveys.accepted(template, answers), asked)

    def workflow(self, name: str, approver: Callable[[Json], bool], **answers: Any) -> dict[str, Job]:
        """Returns the jobs that ran, by node. `approver` is given the artifacts so far, and may even change them."""
        template = self.awx.named("workflow_job_templates", name)
        own = surveys.variables(template, surveys.accepted(template, answers))
        nodes = self.awx.find("workflow_job_template_nodes", workflow_job_template=template["id"])
        led_to = {id for node in nodes for id in node["success_nodes"] + node["failure_nodes"] + node["always_nodes"]}
        queue = [(node, {}) for node in nodes if node["id"] not in led_to]
        jobs = {}
        for node, inherited in queue:
            work, artifacts = self.awx.records[node["unified_job_template"]], dict(inherited)
            if work["table"] == "workflow_approval_templates":
                succeeded = approver(artifacts)
            else:
                job = jobs[node["identifier"]] = self.run(work, artifacts | own)
                succeeded, artifacts = job.succeeded, artifacts | job.artifacts
            following = node["success_nodes" if succeeded else "failure_nodes"] + node["always_nodes"]
            queue += [(self.awx.records[id], artifacts) for id in following]
        return jobs

    def run(self, template: Json, at_launch: Json, job_type: str | None = None) -> Job:
        """As a workflow's node or a relaunch does it, with no regard for the survey's rules."""
        folder, environment = self._prepare(template, template["project"], template["credentials"])
        trusted = surveys.variables(template | {"survey_enabled": False}, {})
        (folder / "env/extravars").write_text(
            "".join(
                yaml.dump({name: value}, Dumper=yaml.SafeDumper if trusted.get(name, ...) == value else _Untrusting)
                for name, value in (surveys.variables(template, at_launch) | {"awx_job_id": 1}).items()
            )
        )
        inventory = self._write_inventory(self.awx.records[template["inventory"]], folder)
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            playbook=template["playbook"],
            inventory=str(inventory),
            cmdline="-u root --check" if (job_type or template["job_type"]) == "check" else "-u root",
            envvars=environment,
            suppress_env_files=True,
            timeout=_SECONDS,
            quiet=True,
        )
        with runner.stdout as stdout:
            output = stdout.read()
        print(output)  # pytest shows it if the test fails
        stats = [event["event_data"] for event in runner.events if event["event"] == "playbook_on_stats"]
        return Job(runner.status == "successful", output, stats[0].get("artifact_data", {}) if stats else {})

    def finish_updates(self, name: str) -> None:
        """Runs the updates of a source that were started through the API, as AWX does a moment later."""
        source = self.awx.named("inventory_sources", name)
        for update in self.awx.find("inventory_updates", inventory_source=source["id"], status="pending"):
            self.update_inventory(name)
            update["status"] = "successful"

    def update_inventory(self, name: str) -> Json:
        """Returns the groups and hosts. The variables of `all` go on top of the inventory's own."""
        source = self.awx.named("inventory_sources", name)
        folder, environment = self._prepare(source, source["source_project"], [source["credential"]])
        environment = {key: str(value) for key, value in json.loads(source["source_vars"]).items()} | environment
        path, result = folder / "project" / source["source_path"], folder / "output.json"
        output, errors, code = ansible_runner.run_command(
            "ansible-inventory",
            ["--list", "--export", "-i", str(path), "--output", str(result), "--playbook-dir", str(path.parent)],
            private_data_dir=str(folder),
            host_cwd=str(folder / "project"),
            envvars=environment | {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "True"},
            timeout=_SECONDS,
            quiet=True,
        )
        if code:
            raise RuntimeError(f"the inventory update failed: {output}{errors}")
        content = json.loads(result.read_text().replace(str(folder), "/runner"))
        inventory = self.awx.records[source["inventory"]]
        before = json.loads(inventory["variables"] or "{}")
        if (after := before | content["all"].pop("vars", {})) != before:
            inventory["variables"] = json.dumps(after)
        inventory["content"] = content
        return content

    def _prepare(self, template: Json, project: int, logins: list[int]) -> tuple[Path, dict[str, str]]:
        folder = Path(tempfile.mkdtemp(prefix="job-", dir=self.folder))
        shutil.copytree(self.awx.repositories[self.awx.records[project]["scm_url"]], folder / "project")
        (folder / "env").mkdir()
        environment = dict(self.images[self.awx.records[template["execution_environment"]]["image"]])
        for id in logins:
            environment |= credentials.inject(self.awx.type_of(id), self.awx.records[id]["inputs"], folder / "env")
        return folder, environment

    def _write_inventory(self, inventory: Json, folder: Path) -> Path:
        content = {"_meta": {"hostvars": {}}} | inventory["content"]
        content["all"] = content.get("all", {}) | {"vars": json.loads(inventory["variables"] or "{}")}
        script = folder / "hosts"
        script.write_text(f"#! /usr/bin/env python3\nprint({json.dumps(content)!r})\n")
        script.chmod(0o700)
        return script
