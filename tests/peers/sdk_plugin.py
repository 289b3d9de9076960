"""A plugin on Inflowenger's own SDK that uses every command the SDK offers."""

import asyncio
import base64
import json
import sys

from inflow_plugin_sdk import Action, Frame, OutboundPort, new_plugin, with_infra_connection, with_plugin_id


async def everything(job):
    request = json.loads(job.req.data)
    await job.progress(40, Frame(title="working", content="hard"))
    seen = {
        "body": request["body"],
        "registry": sorted(request["_registry"]),
        "scope": json.loads(await job.cmd_get_current_scope()),
        "rate": json.loads(await job.cmd_get_scope("$.rate")),
        "saved": json.loads(await job.cmd_svc_call("db.save", [1], {"id": "{{$this.id}}"})),
    }
    await job.cmd_set_on_path("$.audit.entry", {"by": "sdk"})
    await job.cmd_next_filter(["no"])
    await job.cmd_next_filter(["yes"])
    await job.done(seen, "report", "sdk")


async def chat(job):
    """Keeps its history as upstream's LLM plugin does."""
    scope = json.loads(await job.cmd_get_current_scope())
    history = scope["messages"] if isinstance(scope["messages"], list) else []
    await job.done({"messages": [*history, scope["topic"]]})


async def fail_plainly(job):
    await job.done_with_error("out of paper")


async def fail_with_data(job):
    await job.cmd_next_filter(["no"])
    await job.done_with_error_data("jammed", {"tray": 2})


async def main():
    plugin = await new_plugin(
        with_plugin_id("sdk"), with_infra_connection(sys.argv[1], base64.b64encode(b"none").decode())
    )
    ports = [OutboundPort(title=tag, tags=[tag]) for tag in ("yes", "no")]
    plugin.add_action(
        Action(method="do.everything", request_handler=everything, outbound=ports),
        Action(method="chat", request_handler=chat),
        Action(method="fail", request_handler=fail_plainly),
        Action(method="jam", request_handler=fail_with_data),
    )
    connection = plugin.infra_conn.get_connection()

    async def save(message):
        await message.respond(
            json.dumps({"op": json.loads(message.data)["op"], "origin": message.headers["origin"]}).encode()
        )

    async def on_signal(signal):
        await connection.publish("test.concluded", signal.conclusion.encode())

    await connection.subscribe("db.save", cb=save)
    plugin.on_signal(on_signal)
    await plugin.start()
    # nats-py's first flush can overtake the subscriptions that it has queued.
    await connection.request("inflow.v1.sdk.@intro", b"", timeout=30)
    print("ready")
    await asyncio.Event().wait()


asyncio.run(main())
