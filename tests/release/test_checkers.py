"""What Galaxy and ansible-test ask of a collection, as far as that runs offline."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.playbook

# These download their own tools first. The tests below run most of them from the pinned environment instead.
DOWNLOADING = ["ansible-doc", "changelog", "import", "pep8", "pylint", "runtime-metadata", "validate-modules"]
DOWNLOADING += ["yamllint", "pslint", "shellcheck"]
EXCUSED = [
    "plugins/plugin_utils/_in_place/library/berth_in_place.py shebang  # Ansible runs it as a module",
    "plugins/action/relay.py action-plugin-docs  # every module is routed through it, and no task names it",
    "plugins/action/_role.py action-plugin-docs  # private to the roles",
]


@pytest.fixture(scope="module")
def user(tarball, new_user):
    return new_user("checkers").install(tarball)


@pytest.fixture(scope="module")
def tools(user):
    """The scripts behind ansible-test. Their paths are private, so ansible-core is pinned."""
    [folder] = user.venv.glob("lib/*/site-packages/ansible_test/_util")
    return folder


def files(user, *patterns):
    return sorted(str(path.relative_to(user.collection)) for one in patterns for path in user.collection.glob(one))


def in_collection(user, *command, **variables):
    paths = {"ANSIBLE_COLLECTIONS_PATH": str(user.collections), "PYTHONDONTWRITEBYTECODE": "1"}
    return user.run(*command, cwd=user.collection, **paths, **variables)


def test_galaxy_importer_has_no_complaint(tarball, new_user):
    output = new_user("checkers").run("python", "-m", "galaxy_importer.main", tarball)

    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_antsibull_docs_lint(user):
    flags = ["--plugin-docs", "--skip-rstcheck", "--validate-collection-refs", "self"]

    assert in_collection(user, "antsibull-docs", "lint-collection-docs", *flags, ".") == ""


def test_ansible_tests_own_sanity_checks(tarball, new_user):
    user = new_user("checkers").install(tarball)
    version = user.run("ansible-test", "--version").split()[-1].rpartition(".")[0]
    (user.collection / "tests/sanity").mkdir(parents=True)
    (user.collection / f"tests/sanity/ignore-{version}.txt").write_text("".join(f"{line}\n" for line in EXCUSED))
    listed = in_collection(user, "ansible-test", "sanity", "--list-tests").splitlines()
    offline = {name for name in listed if not name.startswith("WARNING")} - set(DOWNLOADING)
    assert not [name for name in offline if list(user.venv.glob(f"lib/*/*/ansible_test/_data/*/sanity.{name}.txt"))]
    python = user.run("python", "-c", "import sysconfig; print(sysconfig.get_python_version())").strip()

    output = in_collection(
        user, "ansible-test", "sanity", "--local", "--python", python, *(f"--test={name}" for name in offline)
    )

    assert 'Running sanity test "shebang"' in output


@pytest.mark.parametrize("kind", ["module", "inventory"])
def test_validate_modules(user, tools, kind):
    paths = files(user, f"plugins/{kind}*/*.py")
    version = json.loads((user.collection / "MANIFEST.json").read_text())["collection_info"]["version"]
    script = tools / "controller/sanity/validate-modules/validate.py"
    flags = ["--arg-spec", "--warnings", "--plugin-type", kind, "--collection-version", version]

    output = in_collection(
        user, "python", script, *flags, "--collection", "ansible_collections/berth/placement", *paths
    )

    assert paths
    # That one is a warning, which ansible-test does not ask for. Modules get AnsibleModule through the runner.
    assert [line for line in output.splitlines() if "Wmissing-module-utils-basic-import" not in line] == []


@pytest.mark.parametrize("kind", ["module", "plugin"])
def test_every_file_loads_without_the_providers_libraries(user, tools, tmp_path, kind):
    """A module gets the standard library alone, and another plugin what ansible-core depends on as well."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    [packages] = tmp_path.glob("bare/lib/*/site-packages")
    for name in ["ansible", *(["jinja2", "markupsafe", "yaml"] if kind == "plugin" else [])]:
        for found in (tools.parents[1] / name, *tools.parents[1].glob(f"{name}-*.dist-info")):
            Path(packages, found.name).symlink_to(found)
    remote = files(user, "plugins/module*/**/*.py")
    paths = remote if kind == "module" else sorted(set(files(user, "plugins/**/*.py")) - set(remote))

    output = in_collection(
        user,
        *(tmp_path / "bare/bin/python", tools / "target/sanity/import/importer.py", *paths),
        SANITY_TEMP_PATH=str(tmp_path),
        SANITY_IMPORTER_TYPE=kind,
        SANITY_COLLECTION_FULL_NAME="berth.placement",
        SANITY_EXTERNAL_PYTHON=str(user.venv / "bin/python"),
        SANITY_YAML_TO_JSON=str(tools / "controller/tools/yaml_to_json.py"),
        PYTHONPYCACHEPREFIX=str(tmp_path / "compiled"),
    )

    assert paths
    assert output == ""


@pytest.mark.parametrize("kind", ["module", "inventory", "filter", "lookup", "role"])
def test_ansible_doc_shows_every_plugin_and_role(user, kind):
    paths = files(user, "roles/*/meta/argument_specs.yml" if kind == "role" else f"plugins/{kind}*/*.py")
    names = [f"berth.placement.{Path(path).parts[1] if kind == 'role' else Path(path).stem}" for path in paths]

    text = in_collection(user, "ansible-doc", "--type", kind, *names)
    # A warning would come before the JSON, and spoil it.
    found = json.loads(in_collection(user, "ansible-doc", "--type", kind, "--json", *names))

    assert names
    assert sorted(found) == sorted(names)
    assert [name for name in names if name not in text] == []


def test_runtime_metadata(user, tools):
    script = tools / "controller/sanity/code-smell/runtime-metadata.py"

    assert in_collection(user, "python", script, "meta/runtime.yml") == ""


def test_yamllint(user, tools):
    script = tools / "controller/sanity/yamllint/yamllinter.py"
    paths = files(user, "**/*.yml", "plugins/modules/*.py", "plugins/inventory/*.py")

    assert json.loads(in_collection(user, "python", script, *paths)) == {"messages": []}


def test_pep8(user, tools):
    lines = (tools / "controller/sanity/pep8/current-ignore.txt").read_text().splitlines()
    ignored = ",".join(line for line in lines if line and not line.startswith("#"))

    assert in_collection(user, "pycodestyle", "--max-line-length=160", f"--ignore={ignored}", "plugins") == ""
