"""Time existing agent file stores against the Postgres floor; print one JSON object.

    python store_peers.py POSTGRES_URL [--peers NAME ...]

Set-up: install requirements.txt, and put `pgbench` and `mcp-server-filesystem` on PATH (or
name them with the options). The `minifs` peer is opt-in: it needs Python 3.12 and Postgres 16.

Latencies are medians in microseconds for one client on 4 KB text files. Each timed call's answer
is checked. `*_10000` are searches over one flat directory of that many files, and
`*_small_dir` lists a ten-file directory next to it. In the contention test 16 sessions each edit
50 lines of their own in one shared file; an edit is lost if it was acknowledged but is missing
at the end. Everything is written to scratch schemas and directories that are removed afterwards.
Compare numbers only within one run.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

FILE_BYTES = 4096
TREE_SIZES = (10_000,)
SMALL_DIR_FILES = 10
POINT_SAMPLES = 500
SCAN_SAMPLES = 7
STARTUP_SAMPLES = 7
PGBENCH_SECONDS = 3
SESSIONS = 16
EDITS_PER_SESSION = 50
NEEDLE = "zebra_needle"
GLOB = "*007.md"  # One file in a thousand; the same files hold NEEDLE.
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}

Edit = Callable[[str, str], Awaitable[bool]]
"""Replace the first string by the second in the shared file; true if acknowledged."""


@dataclass
class Result:
    """What one peer measured."""

    version: str
    p50_us: dict[str, int] = field(default_factory=dict)
    contention: dict[str, int] | None = None


# Workload


def text(seed: int, first_line: str = "") -> str:
    """FILE_BYTES of ASCII lines made of random words, the same for the same arguments."""
    rng = random.Random(seed)
    lines = [" ".join(f"w{rng.randrange(5000)}" for _ in range(12)) for _ in range(80)]
    return "\n".join([first_line, *lines])[: FILE_BYTES - 1] + "\n"


def marker(step: int) -> str:
    return f"revision={step:06d}"


REVISIONS = [text(0, marker(step)) for step in range(2)]


def tree(size: int) -> Iterator[tuple[str, str]]:
    """Relative paths and contents: `size` files in big/ and a few in small/."""
    for index in range(size):
        yield f"big/{index:05d}.md", text(index, NEEDLE if index % 1000 == 7 else "")
    for index in range(SMALL_DIR_FILES):
        yield f"small/{index}.md", text(index)


def slot(session: int, index: int, state: str) -> str:
    return f"s{session:02d}e{index:02d}={state}"


SHARED_FILE = "".join(
    slot(session, index, "todo") + "\n"
    for session in range(SESSIONS)
    for index in range(EDITS_PER_SESSION)
)


# Measurement


def require(condition: object, what: str) -> None:
    if not condition:
        raise RuntimeError(f"wrong answer from {what}")


async def p50(operation: Callable[[int], Awaitable[object]], samples: int) -> int:
    """Median time of `operation(step)` after a warm-up; it must return something true."""
    warm_up = max(1, samples // 10)
    elapsed = []
    for step in range(warm_up + samples):
        start = time.perf_counter_ns()
        correct = await operation(step)
        elapsed.append(time.perf_counter_ns() - start)
        require(correct, f"timed step {step}")
    return round(statistics.median(elapsed[warm_up:]) / 1000)


async def point_operations(
    read: Callable[[], Awaitable[str]],
    write: Callable[[str], Awaitable[bool]],
    edit: Edit | None,
) -> dict[str, int]:
    """Time overwrite, read and (where the peer has one) edit of a single file."""

    async def read_back(_step: int) -> bool:
        return marker(0) in await read()

    timings = {"write_4k": await p50(lambda step: write(REVISIONS[step % 2]), POINT_SAMPLES)}
    require(await write(REVISIONS[0]), "write")
    timings["read_4k"] = await p50(read_back, POINT_SAMPLES)
    if edit is not None:
        timings["edit_4k"] = await p50(
            lambda step: edit(marker(step), marker(step + 1)), POINT_SAMPLES
        )
    return timings


async def scan_operations(
    size: int,
    ls: Callable[[str], Awaitable[int]],
    glob: Callable[[], Awaitable[int]],
    grep: Callable[[], Awaitable[int]],
) -> dict[str, int]:
    """Time searches over `tree(size)`; each callable returns how many results it found."""

    async def finds(search: Callable[[], Awaitable[int]], expected: int, _step: int) -> bool:
        return await search() == expected

    cases: dict[str, tuple[Callable[[], Awaitable[int]], int]] = {
        f"ls_{size}": (partial(ls, "big"), size),
        f"ls_{size}_small_dir": (partial(ls, "small"), SMALL_DIR_FILES),
        f"glob_{size}": (glob, size // 1000),
        f"grep_{size}": (grep, size // 1000),
    }
    return {name: await p50(partial(finds, *case), SCAN_SAMPLES) for name, case in cases.items()}


async def contention(editors: Sequence[Edit], read: Callable[[], Awaitable[str]]) -> dict[str, int]:
    """Run one editor per session against SHARED_FILE, without retries, and count the damage."""

    async def work(session: int, edit: Edit) -> list[str]:
        return [
            slot(session, index, "done")
            for index in range(EDITS_PER_SESSION)
            if await edit(slot(session, index, "todo"), slot(session, index, "done"))
        ]

    start = time.perf_counter()
    per_session = await asyncio.gather(*(work(*pair) for pair in enumerate(editors)))
    seconds = time.perf_counter() - start
    final = await read()
    acknowledged = [line for lines in per_session for line in lines]
    kept = sum(line in final for line in acknowledged)
    return {
        "attempted": len(editors) * EDITS_PER_SESSION,
        "acknowledged": len(acknowledged),
        "lost_edits": len(acknowledged) - kept,
        "kept_per_second": round(kept / seconds),
    }


@contextmanager
def scratch_schema(url: str) -> Iterator[str]:
    """A connection string whose search path is a new schema, dropped on exit."""
    name = f"store_peers_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(name)))
        try:
            yield make_conninfo(url, options=f"-csearch_path={name}")
        finally:
            connection.execute(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(name)))


def analyze(dsn: str, *tables: str) -> None:
    with psycopg.connect(dsn, autocommit=True) as connection:
        for table in tables:
            connection.execute(sql.SQL("VACUUM ANALYZE {}").format(sql.Identifier(table)))


# Peers. Each imports its own package, so a missing one only affects that peer.


async def postgres_floor(args: argparse.Namespace) -> Result:
    """One prepared statement per operation, sent by pgbench."""
    statements = {
        "read_4k": "SELECT body FROM floor WHERE id = 1",
        "write_4k": "INSERT INTO floor VALUES (1, :body)"
        " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
    }
    with scratch_schema(args.url) as dsn, psycopg.connect(dsn, autocommit=True) as connection:
        setting = "SELECT current_setting('fsync'), current_setting('synchronous_commit')"
        if "off" in (connection.execute(setting).fetchone() or ()):
            raise RuntimeError("the floor needs durable commits: fsync and synchronous_commit")
        connection.execute("CREATE TABLE floor (id int PRIMARY KEY, body text NOT NULL)")
        connection.execute("INSERT INTO floor VALUES (1, %s)", (REVISIONS[0],))
        result = Result(connection.info.parameter_status("server_version") or "")
        for name, statement in statements.items():
            result.p50_us[name] = pgbench_p50(args.pgbench, dsn, statement)
    return result


def pgbench_p50(pgbench: str, dsn: str, statement: str) -> int:
    with tempfile.TemporaryDirectory() as directory:
        command = [
            pgbench,
            "--no-vacuum",
            "--protocol=prepared",
            f"--time={PGBENCH_SECONDS}",
            "--file=-",
            f"--define=body={REVISIONS[0]}",
            "--log",
            f"--log-prefix={Path(directory, 'latency')}",
            dsn,
        ]
        subprocess.run(command, input=statement, text=True, check=True, stdout=subprocess.DEVNULL)
        (log,) = Path(directory).iterdir()
        latencies = [int(line.split()[2]) for line in log.read_text().splitlines()]
    return round(statistics.median(latencies))


class DeepAgentsSession:
    """A CompositeBackend with its own connection, called below the tool middleware."""

    def __init__(self, stack: ExitStack, dsn: str) -> None:
        from deepagents.backends import CompositeBackend, FilesystemBackend, StoreBackend
        from langgraph.store.postgres import PostgresStore

        store = stack.enter_context(PostgresStore.from_conn_string(dsn))
        store.setup()
        sandbox = stack.enter_context(tempfile.TemporaryDirectory())
        self.backend = CompositeBackend(
            default=FilesystemBackend(root_dir=sandbox, virtual_mode=True),
            routes={
                "/memories/": StoreBackend(store=store, namespace=lambda _: ("org", "memories")),
                "/skills/": StoreBackend(store=store, namespace=lambda _: ("org", "skills")),
            },
        )

    async def read(self) -> str:
        data = self.backend.read("/memories/file.md").file_data
        return data["content"] if data else ""

    async def write(self, content: str) -> bool:
        return self.backend.write("/memories/file.md", content).error is None

    def edit_blocking(self, old: str, new: str) -> bool:
        return self.backend.edit("/memories/file.md", old, new).error is None

    async def edit(self, old: str, new: str) -> bool:
        return self.edit_blocking(old, new)

    async def ls(self, directory: str) -> int:
        return len(self.backend.ls(f"/memories/{directory}").entries or ())

    async def glob(self) -> int:
        return len(self.backend.glob(GLOB, "/memories/big").matches or ())

    async def grep(self) -> int:
        return len(self.backend.grep(NEEDLE, "/memories/big").matches or ())


async def deepagents(args: argparse.Namespace) -> Result:
    result = Result(version("deepagents"))
    with scratch_schema(args.url) as dsn, ExitStack() as stack:
        sessions = [DeepAgentsSession(stack, dsn) for _ in range(SESSIONS)]
        first = sessions[0]
        result.p50_us |= await point_operations(first.read, first.write, first.edit)
        await first.write(SHARED_FILE)
        threads = stack.enter_context(ThreadPoolExecutor(SESSIONS))
        in_thread = partial(asyncio.get_running_loop().run_in_executor, threads)
        editors: list[Edit] = [partial(in_thread, s.edit_blocking) for s in sessions]
        result.contention = await contention(editors, first.read)
    for size in TREE_SIZES:
        with scratch_schema(args.url) as dsn, ExitStack() as stack:
            session = DeepAgentsSession(stack, dsn)
            session.backend.upload_files(
                [(f"/memories/{path}", content.encode()) for path, content in tree(size)]
            )
            analyze(dsn, "store")
            result.p50_us |= await scan_operations(size, session.ls, session.glob, session.grep)
    return result


async def agentfs(_args: argparse.Namespace) -> Result:
    """The Python SDK on a local database file. It has no edit operation."""
    from agentfs_sdk import AgentFS, AgentFSOptions

    with tempfile.TemporaryDirectory() as directory:
        options = AgentFSOptions(path=str(Path(directory, "agent.db")))
        async with await AgentFS.open(options) as agent:

            async def read() -> str:
                return str(await agent.fs.read_file("/memories/file.md"))

            async def write(content: str) -> bool:
                await agent.fs.write_file("/memories/file.md", content)
                return True

            return Result(version("agentfs-sdk"), await point_operations(read, write, None))


async def mcp_filesystem(args: argparse.Namespace) -> Result:
    """The reference MCP server over stdio, timed at the Python client. It does not fsync."""
    from mcp import ClientSession, StdioServerParameters, stdio_client
    from mcp.types import CallToolResult, TextContent

    async with AsyncExitStack() as outer:
        root = Path(outer.enter_context(tempfile.TemporaryDirectory())).resolve()
        server_log = outer.enter_context((root / "server.log").open("w"))
        parameters = StdioServerParameters(command=args.mcp_server, args=[str(root)])

        async def connect(stack: AsyncExitStack) -> tuple[ClientSession, str]:
            streams = await stack.enter_async_context(stdio_client(parameters, server_log))
            session = await stack.enter_async_context(ClientSession(*streams))
            return session, (await session.initialize()).server_info.version

        startups = []
        for _ in range(STARTUP_SAMPLES):
            async with AsyncExitStack() as inner:
                start = time.perf_counter_ns()
                await connect(inner)
                startups.append(time.perf_counter_ns() - start)
        session, reported_version = await connect(outer)

        async def call(tool: str, **arguments: object) -> CallToolResult:
            return await session.call_tool(tool, {"path": str(root / "file.md"), **arguments})

        async def read() -> str:
            blocks = (await call("read_text_file")).content
            return "".join(block.text for block in blocks if isinstance(block, TextContent))

        async def write(content: str) -> bool:
            return not (await call("write_file", content=content)).is_error

        async def edit(old: str, new: str) -> bool:
            return not (await call("edit_file", edits=[{"oldText": old, "newText": new}])).is_error

        result = Result(f"server reports {reported_version}; client mcp {version('mcp')}")
        result.p50_us = await point_operations(read, write, edit)
        result.p50_us["startup"] = round(statistics.median(startups) / 1000)
        await write(SHARED_FILE)
        result.contention = await contention([edit] * SESSIONS, read)
        return result


class MinifsSession:
    """The minifs tool functions; ls uses its library call, because the Read tool pages."""

    def __init__(self, view: Any) -> None:
        from minifs import tools
        from pydantic_ai import ModelRetry

        self.view = view
        self.tools: Any = tools
        self.refusal: type[Exception] = ModelRetry
        self.context = SimpleNamespace(deps=SimpleNamespace(vfs=view), messages=[])

    @classmethod
    async def open(cls, stack: AsyncExitStack, dsn: str) -> MinifsSession:
        from minifs.db.migrate import migrate
        from minifs.db.pool import Connector
        from minifs.vfs.cache import DirEntryCache
        from minifs.vfs.policy import DEFAULT_POLICY
        from minifs.vfs.service import open_vfs
        from minifs.vfs.view import VFSView, workspace_mounts

        async with await psycopg.AsyncConnection.connect(dsn, autocommit=True) as connection:
            await migrate(connection)
        vfs = await stack.enter_async_context(open_vfs(Connector(dsn), cache=DirEntryCache()))
        mounts = workspace_mounts(uuid.uuid4())
        await vfs.client.mkdir(mounts["/workspace"], parents=True)
        return cls(VFSView(vfs.client, mounts, DEFAULT_POLICY, "agent"))

    async def call(self, tool: Any, *arguments: str) -> str:
        answer = await tool.function(self.context, *arguments)
        return str(getattr(answer, "return_value", answer))

    async def read(self) -> str:
        return await self.call(self.tools.Read, "/workspace/file.md")

    async def write(self, content: str) -> bool:
        return "success" in await self.call(self.tools.Write, content, "/workspace/file.md")

    async def edit(self, old: str, new: str) -> bool:
        try:
            return "success" in await self.call(self.tools.Edit, "/workspace/file.md", old, new)
        except self.refusal:
            return False

    async def ls(self, directory: str) -> int:
        return len(await self.view.readdir(f"/workspace/{directory}"))

    async def glob(self) -> int:
        return (await self.call(self.tools.Glob, GLOB, "/workspace/big")).count(".md")

    async def grep(self) -> int:
        return (await self.call(self.tools.Grep, NEEDLE, "/workspace/big")).count(NEEDLE)


async def minifs(args: argparse.Namespace) -> Result:
    result = Result(version("minifs-pg"))
    with scratch_schema(args.url) as dsn:
        async with AsyncExitStack() as stack:
            session = await MinifsSession.open(stack, dsn)
            result.p50_us |= await point_operations(session.read, session.write, session.edit)
            await session.write(SHARED_FILE)
            result.contention = await contention([session.edit] * SESSIONS, session.read)
    for size in TREE_SIZES:
        with scratch_schema(args.url) as dsn:
            async with AsyncExitStack() as stack:
                session = await MinifsSession.open(stack, dsn)
                for path, content in tree(size):
                    await session.view.create(f"/workspace/{path}", content.encode(), parents=True)
                analyze(dsn, "vfs_nodes", "vfs_extents")
                result.p50_us |= await scan_operations(size, session.ls, session.glob, session.grep)
    return result


PEERS: dict[str, Callable[[argparse.Namespace], Awaitable[Result]]] = {
    peer.__name__: peer for peer in (postgres_floor, deepagents, agentfs, mcp_filesystem, minifs)
}


async def measure(args: argparse.Namespace) -> dict[str, dict[str, object]]:
    report = {}
    for name in args.peers:
        print(f"measuring {name}", file=sys.stderr)
        report[name] = vars(await PEERS[name](args))
    return report


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url", help="Postgres URL; the role must be allowed to create schemas")
    parser.add_argument(
        "--peers", nargs="+", choices=PEERS, default=[name for name in PEERS if name != "minifs"]
    )
    parser.add_argument("--pgbench", default="pgbench")
    parser.add_argument("--mcp-server", default="mcp-server-filesystem")
    args = parser.parse_args()
    os.environ.update(NO_TELEMETRY)
    print(json.dumps(asyncio.run(measure(args)), indent=2))


if __name__ == "__main__":
    main()
