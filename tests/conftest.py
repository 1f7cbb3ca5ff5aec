"""Keeps the caller's logins away from every test, and from every program that a test starts."""

from lab.aws.environment import seal_this_process

# Not a fixture: it has to happen before a test module imports boto3.
seal_this_process()
