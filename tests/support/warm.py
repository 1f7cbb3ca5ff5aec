"""Imported once by the process that workers are forked from, so that none of them pays for its start."""

from importlib import import_module

import boto3
import requests.sessions

from lab.aws import memos  # noqa: F401
from lab.aws.environment import ACCESS_KEY, SECRET_KEY
from support import modules, workers  # noqa: F401

for name in modules.JOBS:
    import_module(f"ansible_collections.berth.placement.plugins.modules.{name}")

requests.sessions.get_environ_proxies = lambda *_, **__: {}
for service in ("ec2", "ssm", "sts"):
    boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(service, endpoint_url="http://127.0.0.1")
