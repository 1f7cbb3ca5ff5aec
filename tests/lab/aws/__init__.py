"""A simulated AWS account with Dedicated Hosts. moto and boto3 are loaded only when the first one is made."""

from lab.aws.account import Aws
from lab.aws.model import Call, Host, Instance
from lab.aws.server import Server

__all__ = ["Aws", "Call", "Host", "Instance", "Server"]
