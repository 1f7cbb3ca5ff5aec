"""Ansible's way in to a machine of the lab."""

import subprocess
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: lab_machine
short_description: Run commands in the root folder of a machine of the lab
description: For Berth's tests.
options:
  root:
    description: The machine's root folder.
    required: true
    vars:
      - name: lab_root
"""

ENTER = Path(__file__).parents[1] / "enter"


class Connection(ConnectionBase):
    transport = "lab_machine"
    has_pipelining = True

    def _connect(self):
        self._connected = True
        return self

    def _root(self):
        root = Path(self.get_option("root"))
        if (root / "off").exists():
            raise AnsibleConnectionFailure("No route to host")
        return root

    def exec_command(self, cmd, in_data=None, sudoable=True):
        done = subprocess.run(["sh", ENTER, self._root(), cmd], input=in_data or b"", capture_output=True)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        (self._root() / out_path.lstrip("/")).write_bytes(Path(in_path).read_bytes())

    def fetch_file(self, in_path, out_path):
        Path(out_path).write_bytes((self._root() / in_path.lstrip("/")).read_bytes())

    def close(self):
        self._connected = False
