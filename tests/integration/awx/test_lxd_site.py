"""The credential for LXD, whose certificates reach a job as files."""

from pathlib import Path

import pytest

import lab.awx
import lab.lxd
from lab.lxd.sites import empty_site
from support.awx import clean_environment, example, new_awx, set_up

pytestmark = [pytest.mark.playbook, pytest.mark.release]


def with_site(**connection):
    return example() | {"berth_awx_sites": [{"name": "lima", "connection": connection}]}


def test_a_job_logs_in_with_the_certificate_and_pins_the_servers(office, tmp_path):
    awx, lxd = new_awx(office), empty_site("incus")
    login = lxd.add_login()
    image = clean_environment(office) | {"ANSIBLE_COLLECTIONS_PATH": str(office / "image")}
    with lab.lxd.Server(lxd) as server:
        setup = set_up(awx, office, with_site(provider="incus", api_url=[server.https_url], **login), "-vvv")
        job = lab.awx.Launcher(awx, {example()["berth_awx_image"]: image}, tmp_path).job("Berth lima: check_site")

    assert (setup.succeeded, job.succeeded, "Incus" in job.output) == (True, True, True)
    assert Path(login["client_key"]).read_text().splitlines()[1] not in setup.output + job.output


def test_a_socket_and_swapped_files_are_refused(office):
    login = empty_site().add_login()
    swapped = {"client_cert": login["client_key"], "client_key": login["client_cert"]}

    setup = set_up(new_awx(office), office, with_site(provider="lxd", api_url="unix:/run/lxd.socket", **swapped))

    assert not setup.succeeded
    for fault in ("cannot reach a unix socket", "client_key: must be a file with a PEM key", "client_cert: must be"):
        assert fault in setup.output
