"""What a client only reads: the version, users, zones, pools, domains, subnets and images."""

from __future__ import annotations

from lab.maas import images, records
from lab.maas.errors import missing
from lab.maas.model import API, Json
from lab.maas.routing import Call, Resource


@Resource("Version", "version/", public=True).on("GET")
def version(call: Call) -> Json:
    capabilities = ["networks-management", "static-ipaddresses", "authenticate-api"]
    return {"version": call.maas.version_text, "subversion": "", "capabilities": capabilities}


@Resource("Users", "users/").on("GET", "whoami")
def whoami(call: Call) -> Json:
    name = call.user.name
    return {
        "username": name,
        "email": f"{name}@example.com",
        "is_superuser": call.user.admin,
        "is_local": True,
        "resource_uri": f"{API}users/{name}/",
    }


@Resource("Zones", "zones/").on("GET")
def zones(call: Call) -> list[Json]:
    return [records.zone(call.maas, name) for name in sorted(call.maas.zones)]


@Resource("Zone", "zones/{name}/").on("GET")
def zone(call: Call) -> Json:
    if call.key not in call.maas.zones:
        raise missing("Zone")
    return records.zone(call.maas, call.key)


@Resource("ResourcePools", "resourcepools/").on("GET")
def pools(call: Call) -> list[Json]:
    return [records.pool(call.maas, name) for name in sorted(call.maas.pools)]


@Resource("Domains", "domains/").on("GET")
def domains(call: Call) -> list[Json]:
    return [records.domain(call.maas, name) for name in call.maas.domains]


@Resource("Subnets", "subnets/").on("GET")
def subnets(call: Call) -> list[Json]:
    return [records.subnet(subnet) for subnet in call.maas.subnets]


@Resource("BootResources", "boot-resources/").on("GET")
def boot_resources(call: Call) -> list[Json]:
    """Ubuntu has one entry for each kernel, and a custom image is listed without its `custom/`."""
    entries = [
        (image, kernel)
        for image in sorted(call.maas.images)
        for kernel in (images.kernels(call.maas, image) if image.startswith("ubuntu/") else ["generic"])
    ]
    return [
        {
            "id": number,
            "type": "Uploaded" if image.startswith("custom/") else "Synced",
            "name": image.removeprefix("custom/"),
            "architecture": f"amd64/{kernel}",
            "subarches": ",".join(dict.fromkeys(("generic", kernel))),
            "resource_uri": f"{API}boot-resources/{number}/",
        }
        for number, (image, kernel) in enumerate(entries, 1)
    ]
