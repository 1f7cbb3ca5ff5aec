"""Joining `ssh_keys` and `user_data` into one document."""

from email import message_from_string

import pytest
import yaml

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.model.request import Request
from ansible_collections.berth.placement.plugins.module_utils._providers.common.cloud_init import user_data

KEYS = ("ssh-ed25519 AAAAC3 ops: #1", 'from="a,b" ssh-rsa AAAAB3 zoë \N{KEY}')


@pytest.mark.parametrize("text", [None, "anything at all"])
def test_without_keys_the_user_data_is_passed_as_it_is(text):
    assert user_data(Request("web", user_data=text)) == text


def test_keys_alone_make_a_cloud_config():
    document = user_data(Request("web", ssh_keys=KEYS))

    assert document.startswith("#cloud-config\n")
    assert yaml.safe_load(document) == {"ssh_authorized_keys": list(KEYS)}


@pytest.mark.parametrize("text", ["#cloud-config\nssh_authorized_keys: [theirs]\n", "#!/bin/sh\n--==berth==\necho é"])
def test_both_become_parts_and_neither_is_changed(text):
    theirs, ours = message_from_string(user_data(Request("web", ssh_keys=KEYS, user_data=text))).get_payload()

    assert (theirs.get_content_type(), theirs.get_payload(decode=True).decode()) == ("text/plain", text)
    assert yaml.safe_load(ours.get_payload(decode=True)) == {"ssh_authorized_keys": list(KEYS)}
    assert (ours.get_content_type(), "list(append)" in ours["Merge-Type"]) == ("text/cloud-config", True)


def test_user_data_of_another_kind_cannot_be_joined_and_is_not_shown():
    with pytest.raises(InputError, match="put the keys in the user data") as caught:
        user_data(Request("web", ssh_keys=KEYS, user_data="Content-Type: multipart/mixed\n\nhunter2"))

    assert "hunter2" not in str(caught.value)
