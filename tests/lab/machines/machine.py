"""A Debian machine in a folder, and a repository for it. apt and dpkg are real; its kernel and its reboot are files."""

import hashlib
import shutil
import subprocess
import tempfile
import uuid
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
CONNECTION_PLUGINS = HERE / "connection_plugins"

# It boots what Proxmox's boot tool would, unless a test has named another kernel in /boots.
_SHUTDOWN = """#!/bin/sh
newest=$(ls /boot | sed -n 's/^vmlinuz-//p' | sort -V | tail -n 1)
{ cat /boots /etc/kernel/next-boot-pin /etc/kernel/proxmox-boot-pin 2>/dev/null; echo "$newest"; } |
    head -n 1 >/proc/sys/kernel/osrelease
rm -rf /run/* /etc/kernel/next-boot-pin
echo again >>/reboots
echo "$(cat /proc/sys/kernel/random/boot_id)+" >/proc/sys/kernel/random/boot_id
"""
_FOLDERS = (
    *("boot", "opt", "repository", "root", "run", "tmp", "usr", "var/log/apt", "etc/apt/preferences.d"),
    *("var/cache/apt/archives/partial", "var/lib/apt/lists/partial", "var/lib/dpkg/info", "var/lib/dpkg/updates"),
)
_FILES = {
    **dict.fromkeys(("dev/null", "dev/zero", "dev/urandom", "var/lib/dpkg/status", "reboots"), ""),
    "etc/passwd": "root:x:0:0::/root:/bin/sh\n",
    "etc/group": "root:x:0:\n",
    "etc/os-release": 'ID=debian\nNAME="Debian GNU/Linux"\nVERSION_ID="12"\n',
    "etc/apt/sources.list": "deb [trusted=yes] copy:/repository ./\n",
    "etc/apt/apt.conf.d/lab": 'APT::Sandbox::User "root";\nDpkg::Use-Pty "false";\n',
    "etc/dpkg/dpkg.cfg": "force-unsafe-io\n",
    "sbin/shutdown": _SHUTDOWN,
}


@cache
def lacking():
    """Why no such machine can run here, or None."""
    if missing := [name for name in ("apt-get", "dpkg-deb", "unshare") if not shutil.which(name)]:
        return f"there is no {missing[0]}"
    refused = subprocess.run(["unshare", "--user", "--map-root-user", "--mount", "true"], capture_output=True)
    return "user namespaces are not permitted" if refused.returncode else None


class Machine:
    """It begins with a kernel, which it runs, and version 1 of the package `tool`."""

    def __init__(self, root, node=None, kernel="6.8.12-9-pve"):
        self.root = root
        self._index = []
        for folder in _FOLDERS:
            (root / folder).mkdir(parents=True)
        for link in ("bin", "lib", "lib64"):
            (root / link).symlink_to(f"usr/{link}")
        for name, text in _FILES.items():
            self.write(name, text)
        (root / "sbin/shutdown").chmod(0o755)
        self.write("proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        self.write("proc/sys/kernel/osrelease", f"{kernel}\n")
        if node:
            (root / "etc/pve").mkdir()
            (root / "etc/pve/local").symlink_to(f"nodes/{node}")
        self.publish_kernel(kernel, version="1")
        self.publish("tool", "1", {"etc/tool.conf": "one"})
        self.run("dpkg -i /repository/*.deb")

    @property
    def inventory_variables(self):
        python = "/usr/bin/python3"
        return {"ansible_connection": "lab_machine", "lab_root": str(self.root), "ansible_python_interpreter": python}

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text().strip()

    def run(self, command, check=True):
        done = subprocess.run(["sh", HERE / "enter", self.root, command], capture_output=True, text=True, input="")
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def version_of(self, package):
        return self.run(f"dpkg-query -W -f '${{Version}} ${{db:Status-Status}}' {package}", check=False).stdout

    @property
    def kernel(self):
        return self.read("proc/sys/kernel/osrelease")

    @property
    def reboots(self):
        return len(self.read("reboots").split())

    def publish_kernel(self, kernel, version="2"):
        """As Proxmox and Ubuntu do it: a package of its own, which only a full upgrade brings in."""
        self.publish(f"kernel-{kernel}", version, {f"boot/vmlinuz-{kernel}": version})
        self.publish("default-kernel", version, Depends=f"kernel-{kernel}")

    def publish(self, name, version, files=None, postinst=None, **fields):
        """Adds a package to the machine's repository. Its files under etc/ are configuration."""
        files = dict(files or {})
        about = {"Package": name, "Version": version, "Architecture": "all", "Maintainer": "Lab", **fields}
        control = "".join(f"{key}: {value}\n" for key, value in (about | {"Description": "for tests"}).items())
        files["DEBIAN/conffiles"] = "".join(f"/{path}\n" for path in files if path.startswith("etc/"))
        files |= {"DEBIAN/control": control, "DEBIAN/postinst": f"#!/bin/sh -e\n{postinst or ''}\n"}
        deb = self.root / "repository" / f"{name}_{version}.deb"
        with tempfile.TemporaryDirectory() as folder:
            for path, text in files.items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_text(text)
            Path(folder, "DEBIAN/postinst").chmod(0o755)
            subprocess.run(
                ["dpkg-deb", "--root-owner-group", "-Znone", "-b", folder, deb], check=True, capture_output=True
            )
        data = deb.read_bytes()
        self._index.append(
            f"{control}Filename: {deb.name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
        )
        self.write("repository/Packages", "\n".join(self._index))
