"""Canonical's own client against the lab."""

import asyncio

from maas.client import connect


def test_python_libmaas_takes_a_vm_through_its_life(maas, api):
    async def run():
        client = await connect(api.url, apikey=maas.api_key)
        host = (await client.pods.list())[1]
        made = await host.compose(hostname="web-1", cores=2, memory=4096, zone=host.zone)
        maas.settle()
        machine = await client.machines.allocate(hostname="web-1")
        await machine.tags.add(await client.tags.create("web"))
        await machine.deploy(distro_series="noble", user_data=b"#cloud-config\n")
        maas.settle()
        await machine.refresh()
        vm = maas.machines[made["system_id"]]
        assert (machine.status_name, machine.ip_addresses) == ("Deployed", vm.ip_addresses)
        assert (vm.host, vm.zone, vm.user_data, "web" in vm.tags) == ("lxd-host-2", "az2", "#cloud-config\n", True)
        await machine.delete()
        assert vm not in maas.vms

    asyncio.run(run())
