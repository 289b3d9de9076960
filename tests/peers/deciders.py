"""A `nats.micro` service, and a plugin on Inflowenger's SDK, that answer or fail as each request tells them to."""

import asyncio
import base64
import json
import sys

import nats.micro
from inflow_plugin_sdk import Action, new_plugin, with_infra_connection, with_plugin_id
from nats.micro.request import ServiceError


async def act(request, how, text):
    if how == "raise":
        raise RuntimeError(text)
    if how == "service_error":
        raise ServiceError("503", text)
    if how == "error_with_body":
        await request.respond_error("500", "half done", text.encode())
    if how == "reply":
        await request.respond(text.encode())


async def decide(request):
    op = json.loads(request.data)["op"]
    await act(request, op["how"], op["text"])


async def backend(request):
    """The subject's last token names the answer."""
    answers = {
        "crash": ("raise", "disk full"),
        "error": ("reply", '{"error": "disk full"}'),
        "envelope": ("reply", '{"data": null, "error": {"message": "disk full"}}'),
        "unescaped": ("reply", '{"error": "the "disk" is full"}'),
        "stub": ("reply", "not implemented"),
        "bare": ("reply", '{"total": 900}'),
        "list": ("reply", "[]"),
        "accepted": ("reply", "accepted"),
        "context": ("reply", json.dumps({"data": '{"total": 900}', "header": None, "error": None})),
    }
    await act(request, *answers[request.subject.rsplit(".", 1)[1]])


async def refuse(request):
    raise RuntimeError("no licence")


async def work(job):
    for step, argument in json.loads(job.req.data)["body"]["steps"]:
        if step == "raise":
            raise RuntimeError(argument)
        if step == "tags":
            await job.cmd_next_filter(argument)
        if step == "call":
            await job.cmd_svc_call("svc.relayed", None, argument)
        if step == "done":
            await job.done(argument)
        if step == "error":
            await job.done_with_error(argument)


async def main():
    plugin = await new_plugin(
        with_plugin_id("sdk"), with_infra_connection(sys.argv[1], base64.b64encode(b"none").decode())
    )
    plugin.add_action(Action(method="work", request_handler=work))
    connection = plugin.infra_conn.get_connection()
    service = await nats.micro.add_service(connection, name="deciders", version="1.0.0")
    await service.add_endpoint(name="decide", subject="svc.*", handler=decide)
    await service.add_endpoint(name="backend", subject="backend.*", handler=backend)
    await service.add_endpoint(name="refuse", subject="inflow.cpu.micro.*", handler=refuse)
    await plugin.start()
    # nats-py's first flush can overtake the subscriptions that it has queued.
    await connection.request("inflow.v1.sdk.@intro", b"", timeout=30)
    print("ready")
    await asyncio.Event().wait()


asyncio.run(main())
