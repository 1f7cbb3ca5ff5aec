"""Cluster ids as cluster-api-provider-maas turns them into tags."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.maas.capi import cluster_tag


@pytest.mark.parametrize(
    ("cluster", "sanitised"),
    [
        ("prod", "prod"),
        ("My_Cluster.EU", "my-cluster-eu"),
        ("--a  /  b--", "a-b"),
        ("größe", "gr-e"),
        ("\u0130zmir", "izmir"),
        ("___", "x"),
        ("a" * 70, "a" * 63),
        ("a" * 62 + ".b", "a" * 62),
    ],
)
def test_sanitising(cluster, sanitised):
    assert cluster_tag(cluster) == f"maas-lxd-wlc-{sanitised}"
