"""The server's description of itself, and who may log in."""

from __future__ import annotations

import base64
import hashlib
import ssl

from lab.lxd import certificates
from lab.lxd.errors import bad_request, missing
from lab.lxd.model import ROOT, Identity, Json
from lab.lxd.routing import Call, route, sync
from lab.serving import Reply


@route("GET", "")
def describe(call: Call) -> Json:
    lxd = call.lxd
    public = {
        "api_extensions": sorted(lxd.flavour.extensions),
        "api_status": "stable",
        "api_version": "1.0",
        "auth": "trusted" if call.identity else "untrusted",
        "auth_methods": ["tls"],
        "public": False,
    }
    if not call.identity:
        return public
    member, own = call.target, certificates.server()
    environment = {
        "addresses": [f"{member.name}.lab.invalid:8443"],
        "architectures": [member.architecture, *(["i686"] if member.architecture == "x86_64" else [])],
        "certificate": own.text,
        "certificate_fingerprint": own.fingerprint,
        "driver": "lxc | qemu",
        "kernel_architecture": member.architecture,
        "project": call.project,
        "server": lxd.flavour.server,
        "server_clustered": lxd.clustered,
        "server_name": member.name,
        "server_version": lxd.flavour.version,
        "storage": " | ".join(sorted({pool.driver for pool in lxd.pools.values()})),
    }
    if not lxd.flavour.original:
        tls = call.identity is not ROOT
        public |= {"auth_user_method": "tls" if tls else "unix", "auth_user_name": call.identity.fingerprint or "root"}
    return public | {"config": lxd.config if call.identity.admin else {}, "environment": environment}


@route("PATCH", "")
def configure(call: Call) -> None:
    call.need(call.identity.admin)
    call.lxd.config = {key: value for key, value in (call.lxd.config | call.body["config"]).items() if value}


@route("POST", "certificates")
def trust(call: Call) -> Reply:
    call.need(call.identity.admin)
    body = call.body
    der = base64.b64decode(body["certificate"])
    fingerprint, projects = hashlib.sha256(der).hexdigest(), body.get("projects", [])
    identity = Identity(
        body["name"], fingerprint, ssl.DER_cert_to_PEM_cert(der), body.get("restricted", False), projects
    )
    call.lxd.identities[fingerprint] = identity
    return sync(status=201)


@route("GET", "certificates/*")
def certificate(call: Call, fingerprint: str) -> Json:
    found = call.lxd.identities.get(fingerprint)
    if found is None or found.permissions is not None:
        raise missing("Certificate")
    return {"type": "client"} | {key: value for key, value in vars(found).items() if key != "permissions"}


@route("GET", "auth/identities/current", "access_management")
def current(call: Call) -> Json:
    identity = call.identity
    if identity is ROOT:
        raise bad_request("Current identity information must be requested via the HTTPS API")
    fine_grained = identity.permissions is not None
    groups = [identity.name] if fine_grained else []
    kind = "" if fine_grained else " (restricted)" if identity.restricted else " (unrestricted)"
    return {
        "authentication_method": "tls",
        "type": f"Client certificate{kind}",
        "id": identity.fingerprint,
        "name": identity.name,
        "groups": groups,
        "tls_certificate": identity.certificate,
        "effective_groups": groups,
        "effective_permissions": [
            dict(zip(("entity_type", "url", "entitlement"), held, strict=True)) for held in identity.permissions or ()
        ],
        "fine_grained": fine_grained,
    }
