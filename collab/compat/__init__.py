"""The library's side of the tool sets that imitate other MCP servers, so that those tools only translate."""
