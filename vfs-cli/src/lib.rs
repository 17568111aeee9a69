//! The vfs binary: tool calls, operator commands, an MCP server and a console.
