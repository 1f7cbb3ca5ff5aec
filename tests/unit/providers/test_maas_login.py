"""Connection options and the environment variables behind them."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._providers.maas.login import read_login

GIVEN = {"api_url": ["http://maas:5240"], "api_token": "consumer:token:s3cret"}


PATHS = [
    "",
    "/",
    "/MAAS",
    "/MAAS/",
    "/MAAS//",
    "/api/2.0",
    "/MAAS/api/2.0",
    "/MAAS/api/2.0/",
    "/MAAS/api/2.0/machines/",
]
PAGES = ["/MAAS/r/", "/MAAS/r/machine/abc234/summary", "/MAAS/r/machines?zone=a,b", "/MAAS/#/machines", "/MAAS/l/kvm"]


@pytest.mark.parametrize(
    ("written", "base"),
    [
        ("http://maas:5240", "http://maas:5240"),
        ("https://[2001:db8::1]:5443", "https://[2001:db8::1]:5443"),
        ("https://example.com/proxy", "https://example.com/proxy"),
        (" \tHTTP://192.0.2.1", "http://192.0.2.1"),
        ("maas.example.com", "https://maas.example.com"),
        ("maas:5443", "https://maas:5443"),
        ("http-gateway:5443", "https://http-gateway:5443"),
        ("[2001:db8::1]", "https://[2001:db8::1]"),
    ],
)
def test_any_address_of_a_maas_leads_to_its_api(written, base):
    given = [f"{written}{path}{blank}" for path in PATHS + PAGES for blank in ("", " \r\n")]

    assert {read_login(GIVEN | {"api_url": url.split(",")}, {}).url for url in given} == {f"{base}/MAAS/api/2.0/"}
    assert {read_login(GIVEN | {"api_url": None}, {"MAAS_API_URL": url}).url for url in given} == {
        f"{base}/MAAS/api/2.0/"
    }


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
        ({"api_url": ["consumer:token:s3cret"]}, "one URL"),
        ({"api_url": ["http//maas"]}, "one URL"),
        ({"api_url": ["http://maas:99999"]}, "one URL"),
        ({"api_url": ["http://maas..example.com"]}, "one URL"),
        ({"api_url": ["http://my maas"]}, "one URL"),
        ({"api_url": ["2001:db8::1"]}, "one URL"),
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
