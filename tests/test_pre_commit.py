"""The hooks of .pre-commit-hooks.yaml, run by the real pre-commit on real commits."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BINARIES = Path(os.environ["VFS_TEST_BIN"]).resolve()
TOUCH = "echo hi >> /memories/log.md\n"


class Repository:
    def __init__(self, path, env):
        self.path, self.env = path, env
        path.mkdir(exist_ok=True)
        self.check("git", "init", "--quiet")

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self.path,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
            check=False,
        )

    def check(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.check("git", "add", "--all")
        return self.run("git", "commit", "--message", "Change files")


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("cache")),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_AUTHOR_NAME": "alice",
        "GIT_COMMITTER_NAME": "alice",
        "EMAIL": "alice@example.com",
        # The hook's own build is real, but unoptimised, and keeps its dependencies between runs.
        "CARGO_TARGET_DIR": str(BINARIES.parent / "pre-commit-test"),
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
        "CARGO_PROFILE_RELEASE_LTO": "off",
    }


@pytest.fixture(scope="module")
def published(tmp_path_factory, env):
    """This working tree as a repository with one commit, as users would fetch it."""
    path = tmp_path_factory.mktemp("published")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, path / name)
    repository = Repository(path, env)
    assert repository.commit({}).returncode == 0
    return {"repo": str(path), "rev": repository.check("git", "rev-parse", "HEAD")}


@pytest.mark.parametrize("hook", ["bash-guard", "bash-guard-system"])
def test_only_a_commit_that_touches_a_prefix_is_stopped(hook, published, env, tmp_path):
    if hook == "bash-guard-system":
        env = env | {"PATH": f"{BINARIES}{os.pathsep}{env['PATH']}"}
    project = Repository(tmp_path, env)
    project.check(sys.executable, "-m", "pre_commit", "install")
    config = {"repos": [published | {"hooks": [{"id": hook}]}]}

    nothing_to_check = project.commit(
        {
            ".pre-commit-config.yaml": json.dumps(config),
            "bash-guard.toml": 'exclude = ["vendor/"]\n',
            "vendor/excluded.sh": TOUCH,
            "notes.txt": TOUCH,
        }
    )
    assert nothing_to_check.returncode == 0, nothing_to_check.stdout
    assert "Passed" in nothing_to_check.stdout

    touching = project.commit({"my skill/SKILL.md": f"# Log\n\n```sh\n{TOUCH}```\n"})
    assert touching.returncode == 1, touching.stdout
    assert "error[stored-write]" in touching.stdout
    assert "my skill/SKILL.md:4:12" in touching.stdout

    mended = project.commit({"my skill/SKILL.md": "# Log\n\n```sh\necho hi >> log.md\n```\n"})
    assert mended.returncode == 0, mended.stdout
    assert project.check("git", "rev-list", "--count", "HEAD") == "2"
