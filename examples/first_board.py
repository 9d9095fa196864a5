"""Writes a board with the official MCP client: `python first_board.py AGENT_TOKEN [ADDRESS]`."""

import argparse
import asyncio

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

BOARD = {
    "tasks": [{"key": "hello", "title": "Try Compass", "primary_ref": "acme/api#1", "note": "Written over MCP."}],
    "focus": "hello",
}


async def write(address: str, token: str) -> None:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
        mcp.Client(streamable_http_client(f"{address}/mcp", http_client=http)) as client,
    ):
        result = await client.call_tool("compass_update_board", BOARD)
    print(*(block.text for block in result.content if block.type == "text"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("token")
    parser.add_argument("address", nargs="?", default="http://127.0.0.1:8000")
    asyncio.run(write(**vars(parser.parse_args())))
