"""A service on plain nats-py that routes by amount, and echoes its headers."""

import asyncio
import json
import sys

import nats


async def decide(message):
    request = json.loads(message.data)
    tag = "review" if request["data"]["total"] > request["op"]["limit"] else "ship"
    await message.respond(json.dumps({"_cmd": "next_tags", "_next_filter": [tag], "headers": message.headers}).encode())


async def main():
    connection = await nats.connect(sys.argv[1])
    await connection.subscribe("svc.decide", cb=decide)
    await connection.request("svc.decide", b'{"data": {"total": 0}, "op": {"limit": 0}}', timeout=30)
    print("ready")
    await asyncio.Event().wait()


asyncio.run(main())
