"""A worked example of a new rule: a VM that is tagged `pci` runs only on hosts that are tagged `audited`.

Each entry is one edit of the engine: the file, the line that the text goes before, and the text.
"""

RULE = """\
NOT_AUDITED = declare(Code("not_audited", "not audited", lasting=True))


@rule(Kind.STANDING, reads=("tags",))
def audited_hosts(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    return Refusal(NOT_AUDITED) if "pci" in vm.tags and "audited" not in host.tags else None
"""

CHECK = """\
        "audited": "pci" not in vm.tags or "audited" in host.tags,
"""

EDITS = [
    ("fit/rules.py", '@rule(Kind.OUT_OF_REACH, reads=("zones",))\n', RULE + "\n\n"),
    ("verifier/arrivals.py", '        "only_hosts": ', CHECK),
]
