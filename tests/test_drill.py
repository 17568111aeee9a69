"""Writers and a watcher under faults. DRILL_FAULTS and DRILL_SEED make it longer or different."""

import asyncio
import contextlib
import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

VFS = Path(os.environ["VFS_TEST_BIN"]).resolve() / "vfs"
FAULTS = int(os.environ.get("DRILL_FAULTS", "40"))
SEED = int(os.environ.get("DRILL_SEED", "1"))
WRITERS = 16
SHARED = "/memories/shared/all.txt"
# The proxy knows a commit by the call id in it.
ID_MARK = "drill-call"
PATIENCE = 120


class Cluster:
    """A Postgres of the drill's own, because it is crashed."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="vfs-drill-", dir="/tmp"))
        self.owner = "nobody" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(self.folder, self.owner)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.run("initdb", "--auth=trust", "--username=postgres", "--no-sync", "--encoding=UTF8")
        self.start()

    def run(self, program, *arguments):
        command = [program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.owner, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self.run("pg_ctl", "start", "--log", self.folder / "log", "--options", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--mode=immediate")

    def crash(self):
        self.stop()
        self.start()


class Proxy:
    """Forwards to Postgres, and can cut the connection of the next commit."""

    def __init__(self, port):
        self.port = port
        self.cuts = asyncio.Queue()

    async def cut(self, when):
        done = asyncio.Event()
        self.cuts.put_nowait((when, done))
        await done.wait()

    async def serve(self, client, to_client):
        with contextlib.closing(to_client), contextlib.suppress(OSError):
            server, to_server = await asyncio.open_connection("127.0.0.1", self.port)
            answers = asyncio.create_task(self.forward_answers(server, to_client))
            with contextlib.closing(to_server):
                while data := await client.read(1 << 20):
                    if ID_MARK.encode() in data and not self.cuts.empty():
                        answers.cancel()
                        await self.interrupt(data, to_client, to_server)
                        break
                    to_server.write(data)
            answers.cancel()

    async def forward_answers(self, server, to_client):
        with contextlib.suppress(OSError):
            while data := await server.read(1 << 20):
                to_client.write(data)
        to_client.close()

    async def interrupt(self, data, to_client, to_server):
        when, done = self.cuts.get_nowait()
        to_client.close()
        done.set()
        if when == "late":  # The commit arrives after the client has given up and sent it again.
            await asyncio.sleep(0.2)
        to_server.write({"before": b"", "inside": data[: len(data) // 2]}.get(when, data))
        await asyncio.sleep(0.05)


class Process:
    """A `vfs` command that is started again when it has been killed."""

    def __init__(self, command):
        self.command, self.child = command, None

    async def ensure(self, *arguments):
        if self.child is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 1 << 24}
            self.child = await asyncio.create_subprocess_exec(*self.command, *arguments, **pipes)

    async def next_line(self):
        line = await self.child.stdout.readline()
        if line.endswith(b"\n"):
            return json.loads(line)
        status, self.child = await self.child.wait(), None
        assert status == -9, "only a kill may end a process"
        return None

    def kill(self):
        if self.child is None or self.child.returncode is not None:
            return False
        self.child.kill()
        return True


class Writer(Process):
    def __init__(self, vfs, number):
        super().__init__([*vfs, "--session", f"writer-{number}", "call"])
        self.number = number
        self.versions = Counter()  # How many each acknowledged call must have made.
        self.lines = []

    async def call(self, name, arguments, versions):
        """Repeats the call, under one id, until it is acknowledged."""
        call_id = f"{ID_MARK}-{self.number}-{len(self.versions)}"
        message = json.dumps({"id": call_id, "name": name, "input": arguments})
        while True:
            await self.ensure()
            self.child.stdin.write(message.encode() + b"\n")
            result = await asyncio.wait_for(self.next_line(), PATIENCE)
            if result and not result["is_error"]:
                self.versions[call_id] = versions
                return
            if result:
                assert "the store" in result["content"], result
                await asyncio.sleep(0.05)

    async def work(self, finished):
        own, end = f"{self.number}", f"<end {self.number}>"
        folders = [f"/memories/{own}", f"/memories/shared/{own}"]
        while not finished.is_set():
            line = f"line {own}.{len(self.lines)}"
            # Each of these would show, or fail, if it were applied twice.
            edit = {"file_path": SHARED, "old_string": end, "new_string": f"{line}\n{end}"}
            await self.call("Edit", edit, 1)
            self.lines.append(line)
            for name in "ab":
                await self.call("Write", {"file_path": f"{folders[0]}/{name}", "content": line}, 1)
            await self.call("Move", {"source": folders[0], "destination": folders[1]}, 4)
            folders.reverse()


class Watcher(Process):
    def __init__(self, vfs):
        super().__init__([*vfs, "watch", "--json"])
        self.seen = []

    async def work(self):
        cursor = 0
        while True:
            await self.ensure("--from", str(cursor))
            if change := await self.next_line():
                self.seen.append((change["path"], change["version"]))
                cursor = change["cursor"]


async def drill(folder, cluster):
    rng, faults = random.Random(SEED), Counter()
    kinds, store = {"kill a writer": 10, "kill the watcher": 2}, f"sqlite://{folder}/store/vfs.db"
    if cluster:
        proxy = Proxy(cluster.port)
        server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
        port = server.sockets[0].getsockname()[1]
        store = f"postgres://postgres@127.0.0.1:{port}/postgres?sslmode=disable"
        kinds |= {"crash": 2, "before": 5, "inside": 5, "after": 6, "late": 5}
    for name in ("workspace", "seed"):
        (folder / name).mkdir()
    (folder / "config.toml").touch()
    (folder / "seed/all.txt").write_text("".join(f"<end {n}>\n" for n in range(WRITERS)))
    vfs = [VFS, "--store", store, "--org", "drill", "--user", "alice"]
    vfs += ["--config", folder / "config.toml", "--workspace", folder / "workspace"]

    async def output(*arguments):
        return await asyncio.to_thread(subprocess.check_output, [*vfs, *arguments], text=True)

    await output("import", folder / "seed", "/memories/shared")
    writers, watcher = [Writer(vfs, n) for n in range(WRITERS)], Watcher(vfs)
    finished = asyncio.Event()
    try:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(watcher.work())
            writing = [tasks.create_task(writer.work(finished)) for writer in writers]
            plan = [*kinds, *rng.choices(list(kinds), kinds.values(), k=FAULTS - len(kinds))]
            for kind in rng.sample(plan, len(plan)):
                await asyncio.sleep(rng.uniform(0.02, 0.2))
                if kind.startswith("kill"):
                    victim = rng.choice(writers) if kind == "kill a writer" else watcher
                    while not victim.kill():
                        await asyncio.sleep(0.01)
                elif kind == "crash":
                    await asyncio.to_thread(cluster.crash)
                else:
                    await asyncio.wait_for(proxy.cut(kind), PATIENCE)
                faults[kind] += 1
            finished.set()
            await asyncio.gather(*writing)

            log = [json.loads(line) for line in (await output("log", "/", "--json")).splitlines()]
            async with asyncio.timeout(PATIENCE):
                while len(watcher.seen) < len(log):
                    await asyncio.sleep(0.05)
            watching.cancel()
        shared = (await output("cat", SHARED)).splitlines()
    finally:
        for process in (*writers, watcher):
            if process.kill():
                await process.child.wait()

    acknowledged = sum((writer.versions for writer in writers), Counter())
    print(f"\n{sum(faults.values())} faults {dict(faults)}; {len(acknowledged)} calls acknowledged")
    assert len(acknowledged) > FAULTS
    assert Counter(v["call"] for v in log if v["call"].startswith(ID_MARK)) == acknowledged
    assert shared == [line for w in writers for line in (*w.lines, f"<end {w.number}>")]
    assert watcher.seen == [(version["path"], version["version"]) for version in reversed(log)]


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.stop()
    shutil.rmtree(cluster.folder)


def test_postgres_under_faults(tmp_path, cluster):
    asyncio.run(drill(tmp_path, cluster))
    log = (cluster.folder / "log").read_text()
    assert "automatic recovery in progress" in log
    assert "deadlock" not in log


def test_sqlite_under_faults(tmp_path):
    asyncio.run(drill(tmp_path, None))
