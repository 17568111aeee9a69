"""Every command of the guard's corpus, run through the Bash tool on the corpus's fixture."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parent.parent / "bash-guard/tests/corpus"
sys.path.insert(0, str(CORPUS))
import oracle

VFS = Path(os.environ["VFS_TEST_BIN"]).resolve() / "vfs"
CASES = [json.loads(line) for line in (CORPUS / "cases.jsonl").read_text().splitlines()]
LOOK_ALIKES = ("/memories-old", "/skillset")
OUTDATED = "outdated-content"
# How a result tells the model that a write went nowhere.
TOLD = re.compile(
    r"The command was not run|kept in a database|is read-only|were left out|Read-only"
)


class Scene:
    """The fixture, with its prefixes in the store in a shell mode, or with none, on disk."""

    def __init__(self, folder, mode):
        self.folder, self.mode = folder, mode
        self.unpack(folder / "files")
        outdated = self.unpack(folder / "outdated")
        for file in outdated.rglob("*"):
            if file.is_file() and not file.is_symlink():
                file.write_text(f"{OUTDATED}\n")
        shown = [*LOOK_ALIKES, "/fixture", *([] if mode else oracle.PREFIXES[:2])]
        config = f"[sandbox]\nread_only = {json.dumps(shown)}\n"
        for prefix in oracle.PREFIXES if mode else ["/var/unused"]:
            config += f'[[mount]]\nprefix = "{prefix}"\narea = "{prefix}"\nscope = "org"\n'
            config += f'shell = "{mode or "read"}"\n'
        (folder / "settings").mkdir()
        (folder / "settings/config.toml").write_text(config)
        self.vfs = [VFS, "--config", folder / "settings/config.toml"]
        self.vfs += ["--store", f"sqlite://{folder}/settings/vfs.db"]
        # The fixture has folders at the root, which a sandbox can show only if its host has them.
        self.host = ["bwrap", "--dev", "/dev", "--bind", "/proc", "/proc", "--bind", "/tmp", "/tmp"]
        for path in ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", VFS):
            self.host += ["--ro-bind-try", path, path]
        self.host += ["--bind", folder, folder, "--ro-bind", folder / "files", "/fixture"]
        for path in (*LOOK_ALIKES, *oracle.PREFIXES[:2]):
            self.host += ["--ro-bind", f"{folder}/files{path}", path]
        self.store("files")

    @staticmethod
    def unpack(folder):
        with tarfile.open(fileobj=io.BytesIO(oracle.fixture())) as archive:
            archive.extraction_filter = lambda member, _: member.replace(uid=None, gid=None)
            archive.extractall(folder)
        return folder

    def store(self, tree):
        for prefix in oracle.PREFIXES if self.mode else []:
            command = [*self.vfs, "import", f"{self.folder}/{tree}{prefix}", prefix]
            subprocess.run(command, check=True, capture_output=True)

    def run(self, command, after_a_change=False):
        """The result of `command` in a new session on a fresh workspace."""
        workspace = self.folder / "workspace"
        shutil.rmtree(workspace, ignore_errors=True)
        shutil.copytree(self.folder / "files/workspace", workspace, symlinks=True)
        exclude = ""
        if self.mode:
            for file in (workspace / ".claude/memory").iterdir():
                file.unlink()
            exclude = "--exclude ./.claude/skills"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*self.host, *self.vfs, "--workspace", workspace, "call"], **pipes
        ) as vfs:

            def bash(text):
                print(
                    json.dumps({"name": "Bash", "input": {"command": text}}),
                    file=vfs.stdin,
                    flush=True,
                )
                return json.loads(vfs.stdout.readline())

            home = bash(f"tar -cC /fixture/home/agent {exclude} . | tar -xC ~ --no-overwrite-dir")
            assert not home["is_error"], home
            if after_a_change:
                self.store("outdated")
                assert OUTDATED in bash(f"grep -rh . {' '.join(oracle.PREFIXES)}")["content"]
                self.store("files")
            return bash(command)


def is_write(case):
    if case["expect"] == "opaque":
        return oracle.measure(case["command"]).access == "write"
    return case.get("access") == "write"


def difference(command, result, scene, plain):
    """How the result differs from that without mounts, beyond what differs from run to run."""

    def lines(result):  # In no order, because programs such as rg work in parallel.
        return result["is_error"], tuple(sorted(result["content"].splitlines()))

    given, expected = {lines(result)}, {lines(plain.run(command))}
    for _ in range(5):
        if given & expected:
            return None
        # It may print the time or a random name, and then no two runs a second apart agree.
        if len(expected) > 1 and {failed for failed, _ in given | expected} == {result["is_error"]}:
            return None
        time.sleep(1.1)
        given.add(lines(scene.run(command)))
        expected.add(lines(plain.run(command)))
    return f"gave {given}, and without mounts {expected}"


def fault(case, scene, plain):
    """What is wrong with how `scene` runs the case, if anything."""
    command, expect = case["command"], case["expect"]
    is_read = expect == "touch" and case["access"] == "read"
    result = scene.run(command, after_a_change=is_read and scene.mode == "read")
    text = result["content"]
    if OUTDATED in text:
        return f"stale: {text}"
    if is_write(case) and not TOLD.search(text):
        return f"a write was dropped silently: {text}"
    if (
        expect == "touch"
        and scene.mode == "block"
        and not text.startswith("The command was not run")
    ):
        return f"ran in block mode: {text}"
    if expect == "clear":
        return difference(command, result, scene, plain)
    # An import leaves out `.git`, so a repository under a mount is none.
    is_failure = result["is_error"] and "not a git repository" not in text
    if is_read and scene.mode == "read" and is_failure and not plain.run(command)["is_error"]:
        return f"failed, and works on disk: {text}"
    return None


@pytest.mark.parametrize("mode", ["read", "block"])
def test_no_write_is_dropped_no_read_is_stale_and_clear_commands_are_unaffected(mode, tmp_path):
    def faults(half):
        scene, plain = (
            Scene(tmp_path / f"{mode}{half}", mode),
            Scene(tmp_path / f"plain{half}", None),
        )
        found = [(case["command"], fault(case, scene, plain)) for case in CASES[half::2]]
        return [f"{command!r}: {why}" for command, why in found if why]

    oracle.fixture()
    with ThreadPoolExecutor(2) as halves:
        found = [line for half in halves.map(faults, (0, 1)) for line in half]
    assert not found, "\n".join(found)
