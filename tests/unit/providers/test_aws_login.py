import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._providers.aws.login import Login, read_login

KEYS = {"access_key": "id", "secret_key": "hush"}
ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "env-id", "AWS_SECRET_ACCESS_KEY": "env-key", "AWS_SESSION_TOKEN": "env-token"}


@pytest.mark.parametrize(
    ("options", "environment", "expected"),
    [
        ({}, {}, Login()),
        ({}, ENVIRONMENT, Login(access_key="env-id", secret_key="env-key", session_token="env-token")),
        ({}, {"AWS_ACCESS_KEY": "id", "AWS_SECRET_KEY": "hush", "AWS_PROFILE": "p"}, Login(**KEYS)),
        ({}, {"AWS_DEFAULT_PROFILE": "p", "AWS_SESSION_TOKEN": "left over"}, Login(profile="p")),
        ({}, {"AWS_REGION": "one", "AWS_DEFAULT_REGION": "two"}, Login(region="one")),
        ({"region": ""}, {"AWS_DEFAULT_REGION": "two"}, Login(region="two")),
        ({}, {"AWS_URL": "http://127.0.0.1:1"}, Login(endpoint_url="http://127.0.0.1:1")),
        (KEYS, {**ENVIRONMENT, "AWS_PROFILE": "p"}, Login(**KEYS)),
        ({"profile": "p"}, ENVIRONMENT, Login(profile="p")),
        ({**KEYS, "secret_key": "hush\n"}, {}, Login(**KEYS)),
        ({"validate_certs": False, "api_timeout": 5}, {}, Login(verify=False, timeout=5)),
    ],
)
def test_a_tasks_login_is_never_mixed_with_the_environments(options, environment, expected):
    assert read_login(options, environment) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"access_key": "id"}, "give both, or neither"),
        ({"session_token": "hush"}, "session_token: goes with"),
        ({**KEYS, "profile": "p"}, "and not both"),
        ({**KEYS, "session_token": "hush\nhush"}, "session_token: holds a blank"),
        ({"api_token": "hush"}, "api_token: AWS takes"),
        *(({"endpoint_url": url}, "expected an address") for url in ("ftp://a", "https://", "a b", "a:x", "a:99999")),
        ({"endpoint_url": "me:hush@127.0.0.1"}, "holds no login"),
        ({"endpoint_url": "http://me:hush@127.0.0.1"}, "holds no login"),
        ({"api_timeout": 0}, "api_timeout"),
    ],
)
def test_a_bad_login_is_refused_without_showing_a_secret(options, message):
    with pytest.raises(InputError, match=message) as caught:
        read_login(options, ENVIRONMENT)

    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("127.0.0.1", "https://127.0.0.1"),
        ("localhost:8443/", "https://localhost:8443"),
        (" HTTP://127.0.0.1:1//\n", "http://127.0.0.1:1"),
        ("https://[::1]:1/aws/", "https://[::1]:1/aws"),
    ],
)
def test_an_endpoint_may_lack_its_scheme_or_end_in_a_slash(given, expected):
    assert read_login({"endpoint_url": given}, {}).endpoint_url == expected


def test_a_login_does_not_print_its_secrets():
    assert "hush" not in repr(read_login({**KEYS, "session_token": "hush"}, {}))
