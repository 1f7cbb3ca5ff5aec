"""What a client only reads: the version, users, zones, pools, domains, addresses, images and events."""

from __future__ import annotations

from ipaddress import ip_address

from lab.maas import images, records
from lab.maas.errors import missing
from lab.maas.model import API, Json
from lab.maas.routing import Call, Resource

# How an address came to be on record.
AUTO, STICKY, DISCOVERED = 0, 1, 6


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


@Resource("Subnet", "subnets/{id}/").on("GET", "ip_addresses")
def addresses(call: Call) -> list[Json]:
    """Any user sees all of them, even those of machines that are hidden."""
    subnet = next((one for one in call.maas.subnets if str(one.id) == call.key), None)
    if subnet is None:
        raise missing("Subnet")
    return [{"ip": address, "alloc_type": DISCOVERED} for address in sorted(subnet.observed)] + [
        {
            "ip": address,
            "alloc_type": STICKY if any(nic.static == address for nic in machine.nics) else AUTO,
            "node_summary": {"system_id": machine.system_id, "hostname": machine.hostname},
        }
        for machine in call.maas.machines.values()
        for address in machine.ip_addresses
        if ip_address(address) in subnet.network
    ]


@Resource("IPRanges", "ipranges/").on("GET")
def ranges(call: Call) -> list[Json]:
    found = [(subnet, *one) for subnet in call.maas.subnets for one in subnet.ranges]
    return [
        {"id": number, "type": kind, "start_ip": first, "end_ip": last, "subnet": records.subnet(subnet)}
        for number, (subnet, kind, first, last) in enumerate(found, 1)
    ]


@Resource("Events", "events/").on("GET", "query")
def events(call: Call) -> Json:
    """The newest come first. The lab keeps only those of failed power queries."""
    query = call.request.query
    found = [
        {"id": number, "node": one.machine.system_id, "hostname": one.machine.hostname}
        | {"level": one.level, "type": one.type, "description": one.description}
        for number, one in enumerate(call.maas.events, 1)
        if one.machine.system_id in query.get("id", [one.machine.system_id])
    ][::-1][: int(query.get("limit", ["100"])[-1])]
    return {"count": len(found), "events": found}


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
