"""Fleet files as people bring them, and files that are past the limits."""

import json
import os
import random
import unicodedata

import pytest
import yaml

from ansible_collections.berth.placement.plugins.module_utils._engine.formats import limits
from support.modules import Site, call
from support.soak import rounds

CLEAN = """\
hosts:
  - {name: a1, cpu: 32, memory: 16GiB, zone: zürich, tags: [ssd, gpu], cpu_overcommit: 1.5, online: true}
vms:
  - {name: db, host: a1, cpu: 4, memory: 1024, zone: zürich, running: false, tags: {backup: true}}
"""
AS_JSON = json.dumps(yaml.safe_load(CLEAN), indent="\t", ensure_ascii=False)
HOST = "hosts: [{name: a1, cpu: 8, memory: 8G}]\n"


class File:
    def __init__(self, path):
        self.path = path
        self.site = Site({"provider": "file", "fleet_file": str(path)})

    def read(self, content, fails=None):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.site.call("fleet_info", fails=fails)

    def fleet(self, content):
        return self.read(content)["fleet"]

    def refusal(self, content):
        return self.read(content, fails="invalid_input")["msg"]


@pytest.fixture
def file(tmp_path):
    return File(tmp_path / "fleet")


@pytest.mark.parametrize("text", [CLEAN, AS_JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_encodings_with_a_bom_and_other_line_ends(file, text, encoding):
    assert file.fleet(("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)) == file.fleet(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_that_only_json_is_read_in(file, encoding):
    assert file.fleet(AS_JSON.encode(encoding)) == file.fleet(CLEAN)
    assert "save it as UTF-8" in file.refusal(CLEAN.encode(encoding))


def test_the_name_of_an_anchor_can_be_used_again(file):
    fleet = file.fleet("hosts:\n- {name: a, cpu: &n 2, memory: 1G}\n- {name: b, cpu: &n 4, memory: 1G, votes: *n}")

    assert fleet["hosts"][1]["votes"] == 4


@pytest.mark.parametrize(
    ("clean", "written"),
    [
        *(("16GiB", size) for size in ("16 GB", "16g", "16\u00a0GB", "16\u202fGiB", "'16384'", "16_384", "016384")),
        ("1.5", "'1.5'"),
        ("online: true", "online: 'Yes'"),
        ("online: true", "online: null, pool: ~, disk: ''"),
        ("running: false", "running: no"),
        ("backup: true", "backup: yes"),
        ("[ssd, gpu]", "'ssd, gpu'"),
        ("name: a1", "name: '\u00a0a1 '"),
        ("name: a1", "name: !!str a1"),
        ("zürich, running", unicodedata.normalize("NFD", "zürich, running")),
        ("hosts:", "---\n# ours\nhosts:"),
        ("true}}\n", "true}}\n---\n"),
        ("cpu: 4,", "<<: [{cpu: 4, host: gone}, {cpu: 9}],"),
    ],
)
def test_other_spellings_give_the_clean_result(file, clean, written):
    assert clean in CLEAN
    assert file.fleet(CLEAN.replace(clean, written)) == file.fleet(CLEAN)


def test_an_entry_can_be_merged_into_the_next(file):
    fleet = file.fleet("hosts:\n- &first {name: a1, cpu: 8, memory: 8G}\n- {<<: *first, name: a2, cpu: 4}")

    assert [(one["name"], one["cpu"], one["memory"]) for one in fleet["hosts"]] == [("a1", 8, 8192), ("a2", 4, 8192)]


@pytest.mark.parametrize(
    "name",
    [
        *("010", "1.10", "no", "1:20", "0x1F", "1_000", "1e3", "2024-01-01", ".inf", "true", "0b_"),
        *("می\u200cشود", "👩\u200d💻", "数据库", "🏴\U000e0067\U000e0062\U000e007f"),
    ],
)
def test_a_name_is_kept_as_it_is_written(file, name):
    fleet = file.fleet(f"hosts:\n- name: {name}\n  slots:\n    {name}: 1\n  tags:\n  - {name}\n")

    assert [(one["name"], one["slots"], one["tags"]) for one in fleet["hosts"]] == [(name, {name: 1}, [name])]
    assert file.fleet(json.dumps(fleet)) == fleet


def test_a_decimal_name_in_json_keeps_its_zero(file):
    (host,) = file.fleet('{"hosts": [{"name": 1.10, "cpu": 1e1, "memory": 8192.0}]}')["hosts"]

    assert (host["name"], host["cpu"], host["memory"]) == ("1.10", 10, 8192)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_a_saved_result_serves_whole(file, dump):
    result = file.read(CLEAN)

    assert file.fleet(dump(result)) == file.fleet(dump({"fleet": result["fleet"]})) == result["fleet"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("latin-1"), "is not UTF-8 or UTF-16 text (see line 2)"),
        (HOST + "---\n" + HOST, "holds 2 YAML documents"),
        (
            HOST + "vms:\n- name: a\n  cpu: 1\n  cpu: 2",
            "line 3: the dictionary that starts here has the key 'cpu' twice",
        ),
        ('{"hosts": [{"name": "a1", "cpu": 1, "cpu": 2}]}', "the key 'cpu' is given twice in 'a1'"),
        ("hosts: [{name: a, slots: {é: 1, e\u0301: 2}}]", "the key 'é' is already used"),
        ("hosts: [{name: é, slots: {}}, {name: e\u0301, slots: {}}]", "the name 'é' is already used"),
        (HOST.replace("a1", "a\u00a01"), "without U+00A0 no-break space"),
        (HOST.replace("a1", "a\u200d1"), "without U+200D zero width joiner"),
        (HOST.replace("a1", "é\u202e1"), "without U+202E right-to-left override"),
        (HOST.replace("cpu: 8", "cpu: 1:20"), "cpu: '1:20' is not accepted"),
        (HOST.replace("cpu: 8", "cpu:\u00a08"), r"'cpu:\xa08': unknown key"),
        (HOST.replace("a1", "'********1'"), "comes from a damaged result"),
        (HOST.replace("a1", "{{ name }}"), "not a template"),
        (HOST.replace("a1", "!vault abc"), "the tag !vault is not accepted"),
        ("version:\u00a01\n" + HOST, "non-breaking spaces"),
        ("hosts:\n\t- name: a", "line 2; indent with spaces"),
        (f"```yaml\n{HOST}```", "Markdown fence"),
        ("hosts: [{<<: a1}]", "`<<` takes a dictionary"),
        ("hosts: \x00", "control characters"),
        ("# nothing yet", "is empty"),
    ],
)
def test_a_refusal_names_the_cause(file, content, cause):
    assert cause in file.refusal(content)


@pytest.mark.parametrize("content", ["s3cret-token", "password: [s3cret-token", '{"password": "s3cret-token"}'])
def test_the_wrong_file_is_not_quoted(file, content):
    assert "s3cret" not in file.refusal(content)


def test_an_exported_rule_that_names_no_host_is_warned_of(file):
    result = file.read(HOST + "vms: [{name: db, host: a1, cpu: 1, memory: 1G, not_hosts: a2, marks: {name: db}}]")

    assert result["warnings"] == ["fleet_file: `not_hosts` of db has 'a2', and no host is named so"]


def doubling(entry):
    return "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {entry.replace('*', f'*a{n}')}\n" for n in range(60))


PAST_THE_LIMITS = {
    "deep JSON": (lambda: "[" * 200_000, "deeper than the limit of 32"),
    "deep YAML": (lambda: "hosts: " + "[" * 200_000, "nest"),
    "33 levels": (lambda: "hosts: " + "[" * 32 + "]" * 32, "deeper than the limit of 32"),
    "deep blocks": (lambda: "- " * 200_000, "deeper than the limit of 32"),
    "aliases": (lambda: doubling("[*, *]"), "limit of 5,000,000 values"),
    "merges": (lambda: doubling("{<<: [*, *]}"), "limit of 5,000,000 values"),
    "a loop": (lambda: "hosts: &all [*all]", "needs an anchor that ends before it"),
    "hosts": (lambda: json.dumps({"hosts": [{}] * 20_001}), "20,001 entries are more than the limit of 20,000"),
    "vms": (lambda: json.dumps({"hosts": [], "vms": [0] * 100_001}), "more than the limit of 100,000"),
    "a list": (lambda: json.dumps({"hosts": [], "released": "a," * 500_001}), "more than the limit of 500,000"),
    "a name": (lambda: HOST.replace("a1", "a" * 1025), "1,025 characters are more than the limit of 1,024"),
    "a number": (lambda: '{"hosts": [{"name": "a", "cpu": %s}]}' % ("9" * 50_000), "expected a number of cores"),
    "faults": (lambda: json.dumps({"hosts": [{"nme": "a"}] * 20_000}), "and many more faults"),
}


@pytest.mark.parametrize("case", PAST_THE_LIMITS)
def test_past_a_limit(file, case):
    content, cause = PAST_THE_LIMITS[case]

    message = file.refusal(content())

    assert cause in message
    assert len(message) < 3000


def test_a_file_that_is_too_large(file):
    file.path.touch()
    os.truncate(file.path, limits.FILE_BYTES + 1)

    assert "limit of 64 MiB" in file.site.call("fleet_info", fails="invalid_input")["msg"]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_a_regular_file_is_opened(file, make):
    make(file.path)

    assert "expected a regular file" in file.site.call("fleet_info", fails="invalid_input")["msg"]


@pytest.mark.parametrize("name", ["a" * 5000, "a\0b"], ids=["long", "null"])
def test_a_path_that_cannot_be_one(name):
    assert "cannot read" in Site({"provider": "file"}).call("fleet_info", fleet_file=name, fails="invalid_input")["msg"]


@pytest.mark.soak
def test_spoilt_bytes_give_a_fleet_or_a_refusal(file):
    pieces = [*(bytes([byte]) for byte in b"[]{}:,&*!|>'\"#?-\n\t\0\xff"), b"<<: ", b"&a ", b"*a", b"---\n", b"!!int "]
    codes = set()
    for seed in rounds(300, 20_000):
        rng = random.Random(seed)
        content = bytearray(rng.choice([CLEAN, AS_JSON]).encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 4)] = rng.choice(pieces)
        file.path.write_bytes(content)
        codes.add(call("fleet_info", **file.site.connection).get("error", {}).get("code"))
    assert codes == {None, "invalid_input"}
