"""The vendors' own Python types accept our tool definitions and results."""

import base64
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
from anthropic.types import ToolResultBlockParam, ToolUnionParam, ToolUseBlock
from openai.types import responses
from openai.types.responses import ResponseInputItemParam, ToolParam
from pydantic import TypeAdapter

DIALECTS = ["claude-code", "anthropic", "openai"]
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


@pytest.fixture
def vfs(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/dot.gif").write_bytes(PIXEL)
    program = Path(os.environ["VFS_TEST_BIN"]) / "vfs"
    options = ["--store", f"sqlite://{tmp_path}/store/vfs.db", "--workspace", tmp_path / "work"]

    def run(*arguments, messages=()):
        return subprocess.run(
            [program, *options, *arguments],
            input="".join(message.model_dump_json() + "\n" for message in messages),
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")},
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout

    return run


def answers(vfs, dialect, messages):
    lines = vfs("call", "--dialect", dialect, messages=messages).splitlines()
    assert len(lines) == len(messages)
    return [json.loads(line) for line in lines]


def assert_accepted(kind, value):
    """Validation drops unknown keys and defers iterables, so the whole value must come back."""

    def forced(part):
        if isinstance(part, dict):
            return {key: forced(item) for key, item in part.items()}
        if isinstance(part, str) or not hasattr(part, "__iter__"):
            return part
        return [forced(item) for item in part]

    adapter = TypeAdapter(kind)
    assert forced(adapter.validate_python(value)) == value


def test_a_wrong_shape_is_noticed():
    result = {"type": "tool_result", "tool_use_id": "t", "content": "x"}
    assert_accepted(ToolResultBlockParam, result)
    for fault in [{"isError": True}, {"content": [{"type": "image"}]}]:
        with pytest.raises((AssertionError, ValueError)):
            assert_accepted(ToolResultBlockParam, result | fault)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("api", "kind", "schema"),
    [("anthropic", ToolUnionParam, "input_schema"), ("openai", ToolParam, "parameters")],
)
def test_definitions(vfs, dialect, api, kind, schema):
    tools = json.loads(vfs("tools", "--dialect", dialect, "--api", api))
    assert len(tools) >= 3
    for tool in tools:
        assert_accepted(kind, tool)
        if schema in tool:
            jsonschema.Draft202012Validator.check_schema(tool[schema])
            assert tool["description"]
            assert all("type" in field for field in tool[schema]["properties"].values())


@pytest.mark.parametrize(
    ("dialect", "calls"),
    [
        (
            "claude-code",
            [
                ("Write", {"file_path": "/memories/a.md", "content": "hi\n"}),
                ("Read", {"file_path": "/workspace/dot.gif"}),
                ("Bash", {"command": "exit 3"}),
            ],
        ),
        (
            "anthropic",
            [
                ("memory", {"command": "view", "path": "/memories"}),
                ("str_replace_based_edit_tool", {"command": "view", "path": "dot.gif"}),
                ("bash", {"command": "exit 3"}),
            ],
        ),
    ],
)
def test_anthropic_results(vfs, dialect, calls):
    blocks = [
        ToolUseBlock(type="tool_use", id=f"toolu_{number}", name=name, input=arguments)
        for number, (name, arguments) in enumerate(calls)
    ]
    results = answers(vfs, dialect, blocks)
    for block, result in zip(blocks, results, strict=True):
        assert_accepted(ToolResultBlockParam, result)
        assert result["tool_use_id"] == block.id
    assert [result["is_error"] for result in results] == [False, False, True]
    assert base64.b64decode(results[1]["content"][0]["source"]["data"]) == PIXEL


def test_openai_results(vfs):
    def item(model, kind, call_id, **fields):
        return model(type=kind, id=f"i_{call_id}", call_id=call_id, status="completed", **fields)

    def patch(call_id, **operation):
        kind = responses.ResponseApplyPatchToolCall
        return item(kind, "apply_patch_call", call_id, operation=operation)

    def shell(call_id, **action):
        return item(responses.ResponseFunctionShellToolCall, "shell_call", call_id, action=action)

    def read(call_id, path):
        kind, arguments = responses.ResponseFunctionToolCall, json.dumps({"file_path": path})
        return item(kind, "function_call", call_id, name="Read", arguments=arguments)

    freeform = "*** Begin Patch\n*** Delete File: /memories/a.md\n*** End Patch"
    items = [
        patch("c1", type="create_file", path="/memories/a.md", diff="+hi\n"),
        patch("c2", type="update_file", path="/memories/a.md", diff="@@\n-absent\n+x\n"),
        shell("c3", commands=["echo out; echo err >&2; exit 3"], max_output_length=100),
        shell("c4", commands=["sleep 60"], timeout_ms=100),
        read("c5", "/memories/a.md"),
        read("c6", "/workspace/dot.gif"),
        item(
            responses.ResponseCustomToolCall,
            "custom_tool_call",
            "c7",
            name="apply_patch",
            input=freeform,
        ),
    ]
    outputs = answers(vfs, "openai", items)
    for sent, output in zip(items, outputs, strict=True):
        assert_accepted(ResponseInputItemParam, output)
        assert (output["type"], output["call_id"]) == (f"{sent.type}_output", sent.call_id)
    assert [output["status"] for output in outputs[:2]] == ["completed", "failed"]
    assert outputs[2]["output"] == [
        {"stdout": "out\n", "stderr": "err\n", "outcome": {"type": "exit", "exit_code": 3}}
    ]
    assert outputs[3]["output"][0]["outcome"] == {"type": "timeout"}
    assert outputs[4]["output"] == "1\thi"
    assert outputs[5]["output"][0]["image_url"].startswith("data:image/gif;base64,")
    assert outputs[6]["output"].endswith("D /memories/a.md")
