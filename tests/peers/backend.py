"""A backend on plain nats-py: it holds a flow and a context, parks a run at an approval, and resumes it.

Arguments: the NATS URL, the host's HTTP address, and a token. Prints what it saw, as JSON.
"""

import asyncio
import http.client
import json
import sys

import nats

URL, ADDRESS, TOKEN = sys.argv[1:]


def code(name, **more):
    return {"uuid": name, "type": "codeNodeType", "key": name, "code": {"lang": "js", "logic_rule": "true"}, **more}


def to(*names):
    return [{"nodeId": name, "flowId": "", "tags": None} for name in names]


FLOWS = {
    "f:1": [
        code("start", next=to("prepare", "approval")),
        {
            "uuid": "prepare",
            "type": "gotoNodeType",
            "next": to("join"),
            "goto": {side: {"flowId": "f:2", "nodeId": "prepared"} for side in ("from", "end")},
        },
        {"uuid": "approval", "type": "extrinsicNodeType", "extrinsic": {"subject": "svc.approve"}, "next": to("join")},
        code("join", depends=["prepare", "approval"]),
    ],
    "f:2": [code("prepared")],
    "local": [{"uuid": "start", "type": "ruleNodeType", "contract": {"lang": "wasm", "logic_rule": "local.wasm"}}],
    "stuck": [
        {
            "uuid": "start",
            "type": "extrinsicNodeType",
            "extrinsic": {"subject": "svc.stuck", "request_timeout_sec": 100},
            "next": [{"nodeId": "start", "tags": ["x"]}],
        }
    ],
}


def call(method, path, body=None):
    """Blocks the event loop, as a backend with one thread would."""
    connection = http.client.HTTPConnection(ADDRESS, timeout=60)
    connection.request(method, path, json.dumps(body), {"Authorization": f"Bearer {TOKEN}"})
    return json.load(connection.getresponse())["data"]


async def main():
    connection = await nats.connect(URL)
    stored = {"data": '{"id": 7}', "header": {"theirs": 1}}
    finished, stuck, seen = asyncio.Queue(), asyncio.Event(), {"hosts": set(), "tenants": set()}

    async def on_request(message):
        seen["tenants"].add((message.headers or {}).get("tenant", "none"))
        name = message.subject.rsplit(".", 1)[1]
        if ".flow.get." in message.subject:
            reply = {"uuid": name, "nodes": FLOWS[name]} if name in FLOWS else {}
        elif ".set." in message.subject:
            stored.update(json.loads(message.data))
            reply = {}
        else:
            reply = stored if ".get." in message.subject else {"_cmd": "stop"}
        await message.respond(json.dumps(reply).encode())

    async def on_event(message):
        seen["hosts"].add(message.headers["rs"])
        event = json.loads(message.data)
        if event["kind"] == "proc.finish":
            await finished.put(event["detail"])

    async def on_stuck(_):
        stuck.set()

    for subject, handler in (
        ("inflow.req.>", on_request),
        ("svc.approve", on_request),
        ("inflow.event.log", on_event),
        ("svc.stuck", on_stuck),
    ):
        await connection.subscribe(subject, cb=handler)
    await connection.request("svc.approve", b"", headers={"tenant": "a"}, timeout=60)

    def start(flow, update="inflow.req.context.set.c1", **more):
        context = {"contextId": "c1", "get": "inflow.req.context.get.c1", "update": update}
        request = {"pid": "", "startNodeIds": ["start"], "meta": {"tenant": "a"}, "context": context}
        return call(
            "POST", "/engine", {**request, "flow": {"flowId": flow, "get_flow": "inflow.req.flow.get.{flowId}"}, **more}
        )["pid"]

    async def ending():
        detail = await asyncio.wait_for(finished.get(), 100)
        return {**detail, "context": json.loads(stored["data"])}

    start("f:1", pid="p:1")
    seen["parked"] = await ending()
    start("f:1", pid="p:1", startNodeIds=None, startNodeId="join", resume=stored["header"]["_sched"])
    seen["resumed"], seen["header"] = await ending(), sorted(stored["header"])
    for name, arguments in (("absent", ["absent"]), ("path", ["local"]), ("unsaved", ["f:1", "nobody.listens"])):
        start(*arguments)
        seen[name] = await ending()
    pid = start("stuck")
    await stuck.wait()
    seen["listed"] = pid in call("GET", "/engine/ps")
    call("POST", f"/ps/stop/{pid}")
    seen["stopped"], seen["code"] = await ending(), stored["header"]["_errors"]["items"][0]["code"]
    print(json.dumps(seen, default=sorted))


asyncio.run(main())
