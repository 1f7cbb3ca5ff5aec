"""Installs awx.awx alone out of the `ansible` package, whose hundred other collections would slow every tool down."""

import sys
import sysconfig
from zipfile import ZipFile

with ZipFile(sys.argv[1]) as wheel:
    names = [name for name in wheel.namelist() if name.startswith("ansible_collections/awx/")]
    wheel.extractall(sysconfig.get_path("purelib"), names)
