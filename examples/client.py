"""The tools from another language: one JSON line to `vfs call`, and one line back.

Usage: python3 client.py [OPTIONS OF vfs]
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Block = dict[str, Any]


@contextmanager
def session(options: list[str]) -> Iterator[Callable[[Block], Block]]:
    """One process is one session. Yields a function from a `tool_use` block to its result."""
    command = ["vfs", *options, "call"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as vfs:

        def call(tool_use: Block) -> Block:
            assert vfs.stdin and vfs.stdout
            vfs.stdin.write(json.dumps(tool_use).encode() + b"\n")
            vfs.stdin.flush()
            if not (line := vfs.stdout.readline()):
                raise RuntimeError(f"vfs exited with {vfs.wait()}")
            result: Block = json.loads(line)
            return result

        yield call


def main(options: list[str]) -> None:
    # These are the `tools` of a request to a model. The calls below stand for its answers.
    tools = json.loads(subprocess.check_output(["vfs", *options, "tools"]))
    print("Tools:", *(tool["name"] for tool in tools))

    note = "/memories/example.md"
    with session(options) as call:
        for name, arguments in [
            ("Write", {"file_path": note, "content": "We deploy on Fridays.\n"}),
            ("Bash", {"command": f"echo 'Not any more.' >> {note}"}),
            ("Edit", {"file_path": note, "old_string": "Fridays", "new_string": "Tuesdays"}),
            ("Bash", {"command": f"cat {note}"}),
        ]:
            result = call({"name": name, "input": arguments})
            print(f"{name}{' refused' if result['is_error'] else ''}:", result["content"].rstrip())


if __name__ == "__main__":
    main(sys.argv[1:])
