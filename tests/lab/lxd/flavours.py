"""How the releases differ. The extensions are those that bear on what the simulator models."""

from __future__ import annotations

from dataclasses import dataclass

EVERYWHERE = frozenset(
    """certificate_project cloud_init cluster_internal_copy clustering clustering_architecture clustering_config
    clustering_edit_roles clustering_evacuation clustering_evacuation_live clustering_failure_domains clustering_groups
    clustering_roles container_backup container_full container_protection_delete cpu_hotplug etag image_types
    instance_all_projects instances metrics network patch projects projects_limits projects_restricted_cluster_target
    projects_restrictions project_usage
    resources resources_v2 storage virtual-machines""".split()  # noqa: SIM905
)
SINCE_5_21 = EVERYWHERE | {
    "cluster_healing",
    "cluster_member_state",
    "clustering_evacuation_mode",
    "images_all_projects",
    "instance_create_start",
    "instance_move_config",
    "migration_vm_live",
    "networks_all_projects",
    "operation_wait",
    "operations_get_query_all_projects",
    "profiles_all_projects",
}
LATER_LXD = SINCE_5_21 | {"access_management", "access_management_tls", "clustering_restore_skip_mode"}


@dataclass(frozen=True)
class Flavour:
    server: str
    version: str
    extensions: frozenset[str]

    @property
    def incus(self) -> bool:
        return self.server == "incus"

    @property
    def original(self) -> bool:
        """Debian 12's LXD, which moves by copying, and which the real cluster runs."""
        return self.version == "5.0.2"

    @property
    def lxd_6(self) -> bool:
        return self.server == "lxd" and self.version.startswith("6.")

    def has(self, extension: str) -> bool:
        return extension in self.extensions


FLAVOURS = {
    "5.0.2": Flavour("lxd", "5.0.2", EVERYWHERE),
    "5.21": Flavour("lxd", "5.21.7", LATER_LXD | {"instances_placement_scriptlet"}),
    "6.9": Flavour(
        "lxd",
        "6.9",
        LATER_LXD
        | {"instance_placement_groups", "instances_state_selective_recursion", "storage_and_profile_operations"},
    ),
    "incus": Flavour(
        "incus",
        "7.0.1",
        SINCE_5_21
        | {"cluster_rebalance", "instance_limits_cpu_topology", "instances_placement_scriptlet", "memory_hotplug"},
    ),
}
