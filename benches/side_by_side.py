"""Time the peers, and our MCP server at the same client. Print each figure as a line of JSON.

Usage: side_by_side.py VFS PEER..., with the server's URL in VFS_TEST_POSTGRES.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.types import TextContent
from peers import store_peers
from peers.store_peers import Result

STORED = "Stored files"
MCP = "MCP, at the Python client"
PLACES = {
    "postgres_floor": (STORED, "pgbench"),
    "deepagents": (STORED, "deepagents"),
    "minifs": (STORED, "minifs"),
    "agentfs": (STORED, "AgentFS"),
    "mcp_filesystem": (MCP, "reference server"),
}
ROWS = {
    "startup": "Start-up",
    "ping": "Ping",
    "write_4k": "Write",
    "read_4k": "Read",
    "edit_4k": "Edit",
    "ls_10000": "List 10,000",
    "ls_10000_small_dir": "List 10 beside 10,000",
    "glob_10000": "Glob 10 of 10,000",
    "grep_10000": "Grep 10,000",
}


def put(table: str, column: str, result: Result) -> None:
    figures = [(row, result.p50_us[key], "µs") for key, row in ROWS.items() if key in result.p50_us]
    if race := result.contention:
        figures += [
            ("16 writers on one file", race["kept_per_second"], "/s"),
            ("of their 800 edits, refused", race["attempted"] - race["acknowledged"], ""),
            ("acknowledged and lost", race["lost_edits"], ""),
        ]
    for row, value, unit in figures:
        figure = {"table": table, "row": row, "column": column, "value": value, "unit": unit}
        print(json.dumps(figure), flush=True)


async def our_server(vfs: str, store: str, path: str) -> Result:
    """The steps of `store_peers.mcp_filesystem`, and a ping for the client's own cost."""
    async with AsyncExitStack() as outer:
        workspace = outer.enter_context(tempfile.TemporaryDirectory())
        private = outer.enter_context(tempfile.TemporaryDirectory())
        config = Path(private, "config.toml")
        config.touch()
        arguments = ["--config", str(config), "--workspace", workspace, "--org", "acme"]
        parameters = StdioServerParameters(
            command=vfs,
            args=[*arguments, "--user", "alice", "mcp"],
            env={"VFS_STORE": store or f"sqlite://{private}/vfs.db"},
        )

        async def connect(stack: AsyncExitStack) -> ClientSession:
            streams = await stack.enter_async_context(stdio_client(parameters))
            session = await stack.enter_async_context(ClientSession(*streams))
            await session.initialize()
            return session

        startups = []
        for _ in range(store_peers.STARTUP_SAMPLES):
            async with AsyncExitStack() as inner:
                start = time.perf_counter_ns()
                await connect(inner)
                startups.append(time.perf_counter_ns() - start)
        session = await connect(outer)

        async def call(tool: str, **arguments: object) -> str:
            result = await session.call_tool(tool, {"file_path": path, **arguments})
            store_peers.require(not result.is_error, tool)
            return "".join(block.text for block in result.content if isinstance(block, TextContent))

        async def write(content: str) -> bool:
            return path in await call("Write", content=content)

        async def edit(old: str, new: str) -> bool:
            return path in await call("Edit", old_string=old, new_string=new)

        async def ping(_step: int) -> bool:
            await session.send_ping()
            return True

        times = await store_peers.point_operations(lambda: call("Read"), write, edit)
        times["startup"] = round(statistics.median(startups) / 1000)
        times["ping"] = await store_peers.p50(ping, store_peers.POINT_SAMPLES)
        return Result("", times)


async def main(vfs: str, *peers: str) -> None:
    os.environ.update(store_peers.NO_TELEMETRY)
    url = os.environ["VFS_TEST_POSTGRES"]
    options = argparse.Namespace(url=url, pgbench="pgbench", mcp_server="mcp-server-filesystem")
    for peer in peers:
        print(f"Timing {peer}", file=sys.stderr)
        put(*PLACES[peer], await store_peers.PEERS[peer](options))
    put(MCP, "workspace", await our_server(vfs, "", "/workspace/file.md"))
    put(MCP, "SQLite", await our_server(vfs, "", "/memories/file.md"))
    put(MCP, "Postgres", await our_server(vfs, url, "/memories/file.md"))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
