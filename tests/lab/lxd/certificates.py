"""Certificates for the simulator and for clients, made once in a process.

LXD takes any client certificate and then looks it up. Python's TLS cannot, so the lab's clients share one issuer.
"""

from __future__ import annotations

import atexit
import hashlib
import shutil
import ssl
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Certificate(NamedTuple):
    path: str
    key: str

    @property
    def text(self) -> str:
        return Path(self.path).read_text()

    @property
    def der(self) -> bytes:
        return ssl.PEM_cert_to_DER_cert(self.text)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()


@cache
def _folder() -> Path:
    folder = tempfile.mkdtemp(prefix="lab-certificates-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _make(name: str, *options: str) -> Certificate:
    made = Certificate(str(_folder() / f"{name}.crt"), str(_folder() / f"{name}.key"))
    command = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-384"]
    files = ["-subj", f"/CN={name}", "-out", made.path, "-keyout", made.key]
    subprocess.run([*command, *files, *options], check=True, capture_output=True)
    return made


@cache
def issuer() -> Certificate:
    return _make("issuer")


@cache
def server() -> Certificate:
    """Like a cluster's, it signs itself, and does not name the address at which clients reach it."""
    return _make("server", "-addext", "subjectAltName=DNS:m1", "-addext", "basicConstraints=critical,CA:FALSE")


@cache
def client(name: str) -> Certificate:
    signed = ["-CA", issuer().path, "-CAkey", issuer().key]
    return _make(f"client-{name}", *signed, "-addext", "extendedKeyUsage=clientAuth")
