"""Parameter Store."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def put(ssm, refusal):
    return lambda name, value="v", **params: refusal(ssm.put_parameter, Name=name, Value=value, Type="String", **params)


def test_one_of_several_creators_wins(aws, ssm, put):
    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(lambda number: put("/a/lock", str(number)), range(6)))

    assert outcomes.count("ParameterAlreadyExists") == 5
    assert aws.parameters == {"/a/lock": str(outcomes.index(None))}
    assert put("/a/lock", "new", Overwrite=True) is None
    assert {"Value": "new", "Version": 2}.items() <= ssm.get_parameter(Name="/a/lock")["Parameter"].items()
    assert ssm.get_parameters(Names=["/a/lock", "/a/none"])["InvalidParameters"] == ["/a/none"]


def test_rules_for_names_and_values(put):
    for name in ("a/b", "/a//b", "/a/", "/a b", "/a:b", "/é", "awsome", "/SSM/x", "/" + "n" * 967):
        assert put(name) == "ValidationException", name
    assert (put("/n" * 16), put("/n" * 15), put("/" + "n" * 966)) == (
        "HierarchyLevelLimitExceededException",
        None,
        None,
    )
    assert put("/v", "x" * 4097) == put("/v", "é" * 2049) == put("/v", "{{ a }}") == "ValidationException"
    assert put("/v", "x" * 4096) is put("/w", "x" * 4097, Tier="Advanced") is put("/x", '{"a":{"b":1}}') is None


def test_a_deleted_name_has_to_rest(aws, ssm, put, refusal):
    put("/a/one")
    put("/a/two")
    ssm.delete_parameter(Name="/a/one")
    assert ssm.delete_parameters(Names=["/a/one", "/a/two"])["InvalidParameters"] == ["/a/one"]
    aws.settle()

    assert refusal(ssm.delete_parameter, Name="/a/one") == refusal(ssm.get_parameter, Name="/a/one")
    assert aws.calls[-1].error == "ParameterNotFound"
    assert put("/a/one") == put("/a/two", Overwrite=True) == "TooManyUpdates"
    aws.name_reuse_seconds = 0
    assert put("/a/one") is None


def test_listing_a_path(aws, ssm, put, refusal):
    for name in (*(f"/a/{number}" for number in range(11)), "/a/deep/x", "/ab/x"):
        put(name)

    def sizes(**params):
        pages = ssm.get_paginator("get_parameters_by_path").paginate(Path="/a", **params)
        return [len(page["Parameters"]) for page in pages]

    assert (sizes(), sizes(Recursive=True)) == ([10, 1], [10, 2])
    aws.page_size = 6
    assert sizes(Recursive=True) == [6, 6, 0]
    assert len(ssm.describe_parameters()["Parameters"]) == 6
    assert refusal(ssm.get_parameters_by_path, Path="/a", MaxResults=11) == "ValidationException"
    assert refusal(ssm.get_parameters_by_path, Path="a") == "ValidationException"
    assert refusal(ssm.get_parameters_by_path, Path="/a", NextToken="made-up") == "InvalidNextToken"


def test_its_own_kinds_of_overload(aws, put):
    aws.faults.too_many_updates()
    aws.faults.throttle("PutParameter")

    assert [put("/a") for _ in range(3)] == ["TooManyUpdates", "ThrottlingException", None]
