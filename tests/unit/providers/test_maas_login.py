"""Connection options and the environment variables behind them."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._providers.maas.login import read_login

GIVEN = {"api_url": ["http://maas:5240"], "api_token": "consumer:token:s3cret"}


@pytest.mark.parametrize("path", ["", "/", "/MAAS", "/MAAS/", "/MAAS/api/2.0", "/MAAS/api/2.0/", "/MAAS/r/machines"])
@pytest.mark.parametrize("base", ["http://maas:5240", "https://[2001:db8::1]:5443", "https://example.com/proxy"])
def test_any_address_of_a_maas_leads_to_its_api(base, path):
    assert read_login(GIVEN | {"api_url": [base + path]}, {}).url == f"{base}/MAAS/api/2.0/"


@pytest.mark.parametrize(
    "environment",
    [
        {"MAAS_API_URL": "http://maas:5240/MAAS", "MAAS_API_KEY": "consumer:token:s3cret\n"},
        {
            "MAAS_HOST": "http://maas:5240/MAAS",
            "MAAS_CUSTOMER_KEY": "consumer",
            "MAAS_TOKEN_KEY": "token",
            "MAAS_TOKEN_SECRET": "s3cret",
        },
    ],
)
def test_the_variables_of_other_maas_tools_work_and_options_win(environment):
    assert read_login({}, environment) == read_login(GIVEN, {})
    assert read_login({"api_token": "a:b:c"}, environment).key == ("a", "b", "c")


def test_a_login_does_not_show_its_key():
    assert "s3cret" not in repr(read_login(GIVEN, {}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"api_url": None}, "api_url: missing"),
        ({"api_url": ["maas:5240"]}, "one URL"),
        ({"api_url": ["ftp://maas"]}, "one URL"),
        ({"api_url": ["http://maas:port"]}, "one URL"),
        ({"api_url": ["http://a", "http://b"]}, "one URL"),
        ({"api_url": ["http://admin:s3cret@maas"]}, "may not hold credentials"),
        ({"api_token": None}, "api_token: missing"),
        ({"api_token": "token:s3cret"}, "three parts"),
        ({"api_token": "consumer::s3cret"}, "three parts"),
        ({"api_token": "consumer:to\nken:s3cret"}, "three parts"),
        ({"api_password": "s3cret"}, "MAAS takes only"),
        ({"api_timeout": 0}, "api_timeout"),
        ({"ca_path": "/nonexistent"}, "ca_path"),
    ],
)
def test_a_bad_login_is_refused_without_its_secret(options, message):
    with pytest.raises(InputError, match=message) as caught:
        read_login(GIVEN | options, {})

    assert "s3cret" not in str(caught.value)
