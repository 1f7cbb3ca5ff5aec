"""The flags that a VM's CPU model asks of a node. Proxmox passes `enforce`, so QEMU exits if one is missing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...._engine.model import NO_NAMES, Names
from ...interface import Json
from .. import config

# Each generation, the one that it builds on, and what it adds, in the names of /proc/cpuinfo.
_GENERATIONS = {
    "x86-64-v2": ("", "pni ssse3 sse4_1 sse4_2 popcnt"),
    "x86-64-v2-AES": ("x86-64-v2", "aes"),
    "x86-64-v3": ("x86-64-v2-AES", "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"),
    "x86-64-v4": ("x86-64-v3", "avx512f avx512bw avx512cd avx512dq avx512vl"),
    "Conroe": ("", "pni ssse3"),
    "Penryn": ("Conroe", "sse4_1"),
    "Nehalem": ("x86-64-v2", ""),
    "Westmere": ("Nehalem", "aes pclmulqdq"),
    "SandyBridge": ("Westmere", "avx xsave"),
    "IvyBridge": ("SandyBridge", "f16c rdrand fsgsbase smep erms"),
    "Haswell": ("IvyBridge", "avx2 bmi1 bmi2 fma abm movbe pcid invpcid"),
    "Broadwell": ("Haswell", "adx rdseed smap 3dnowprefetch"),
    "Skylake-Client": ("Broadwell", "xsavec xgetbv1"),
    "Skylake-Server": ("Skylake-Client", "avx512f avx512bw avx512cd avx512dq avx512vl clwb pku pdpe1gb"),
    "Cascadelake": ("Skylake-Server", "avx512_vnni"),
    "Cooperlake": ("Cascadelake", "avx512_bf16"),
    "Icelake": ("Cascadelake", "avx512vbmi avx512_vbmi2 avx512_bitalg avx512_vpopcntdq gfni vaes vpclmulqdq"),
    "SapphireRapids": ("Icelake", "amx_tile amx_bf16 amx_int8 avx512_bf16 avx512_fp16 avx_vnni serialize sha_ni"),
    "GraniteRapids": ("SapphireRapids", ""),
    "SierraForest": ("Skylake-Client", "avx_vnni gfni vaes vpclmulqdq serialize sha_ni"),
    "ClearwaterForest": ("SierraForest", ""),
    "Opteron_G3": ("", "pni popcnt abm sse4a misalignsse"),
    "Opteron_G4": ("Opteron_G3", "ssse3 sse4_1 sse4_2 aes pclmulqdq avx xsave xop fma4"),
    "Opteron_G5": ("Opteron_G4", "f16c fma tbm"),
    "EPYC": ("x86-64-v3", "sse4a misalignsse sha_ni adx rdseed rdrand smap smep fsgsbase pclmulqdq xsavec"),
    "EPYC-Rome": ("EPYC", "clwb rdpid wbnoinvd clzero"),
    "EPYC-Milan": ("EPYC-Rome", "pcid invpcid pku"),
    "EPYC-Genoa": ("EPYC-Milan", "avx512f avx512bw avx512cd avx512dq avx512vl avx512_vnni avx512_bf16 gfni vaes"),
    "EPYC-Turin": ("EPYC-Genoa", "avx_vnni movdiri movdir64b"),
}
_PLAIN = re.compile(r"(kvm|qemu)(32|64)|486|pentium\d?|core2?duo|athlon|phenom|Opteron_G[12]|")
_WITH_TSX = re.compile(r"(Haswell|Broadwell|(Skylake|Cascadelake|Icelake)-(Client|Server))(-IBRS)?")
# KVM offers these whether or not the node lists them.
_EMULATED = re.compile(r"hv_.*|kvm_.*|virt_ssbd|amd_ssbd|amd_no_ssb|x2apic|umip")
_INSTRUCTIONS = frozenset(flag for _, flags in _GENERATIONS.values() for flag in flags.split())
# No kernel hides these, so a node that does not list one lacks it. It may keep quiet about others.
ALWAYS_LISTED = frozenset({"sse4_2", "sse4a", "aes", "avx", "avx2", "avx512f", "avx512_vnni", "amx_tile", "xop"})


@dataclass(frozen=True)
class Model:
    name: str
    flags: Names = NO_NAMES
    follows_node: bool = False  # it takes whatever the node has that it starts on
    known: bool = True  # otherwise `flags` are all that it might ask for


def model_of(settings: Json, custom: Mapping[str, Json]) -> Model:
    """`custom` has the cluster's own models by name, as far as they can be read."""
    name = config.cpu_type(settings)
    if not config.is_on(settings.get("kvm", 1)):
        return Model(name)
    definition = custom.get(name, {})
    base = str(definition.get("reported-model", "kvm64")) if name in custom else name
    if base in ("host", "max"):
        return Model(name, follows_node=True)
    own = _flags_of(base)
    flags = set(_INSTRUCTIONS if own is None else own)
    for switch in f"{definition.get('flags', '')};{config.properties(settings.get('cpu')).get('flags', '')}".split(";"):
        flag = re.sub(r"[-.]", "_", switch[1:])
        if flag and not _EMULATED.fullmatch(flag):
            (flags.add if switch.startswith("+") else flags.discard)(flag)
    return Model(name, frozenset(flags), known=own is not None)


def _flags_of(model: str) -> Names | None:
    """A variant, such as Haswell-noTSX or EPYC-Rome-v3, is taken for its generation."""
    if _PLAIN.fullmatch(model):
        return NO_NAMES
    generation = re.sub(r"(-noTSX|-IBRS|-IBPB)+$|(?<!x86-64)-v\d+$", "", model)
    if generation not in _GENERATIONS:
        generation = re.sub(r"-(Client|Server)$", "", generation)
    if generation not in _GENERATIONS:
        return None
    flags = {"hle", "rtm"} if _WITH_TSX.fullmatch(model) else set()
    while generation:
        generation, added = _GENERATIONS[generation]
        flags.update(added.split())
    return frozenset(flags)
