"""A plugin on Inflowenger's own SDK that publishes a form and ports, and routes by what was filled in."""

import asyncio
import base64
import json
import sys

from inflow_plugin_sdk import Action, OutboundPort, formkit, new_plugin, with_infra_connection, with_plugin_id


async def reserve(job):
    body = json.loads(job.req.data)["body"]
    await job.cmd_next_filter(["in_stock" if body["quantity"] <= 10 else "sold_out"])
    await job.done({"asked": body})


async def main():
    plugin = await new_plugin(
        with_plugin_id("stock"), with_infra_connection(sys.argv[1], base64.b64encode(b"none").decode())
    )
    form = formkit.form("Reserve").add(
        formkit.text("sku", "Article <b>number</b>").required(),
        formkit.integer("quantity", "How many").default(1),
        formkit.enum_("store", "Warehouse", "north", "south"),
        formkit.boolean("urgent", "Urgent"),
        formkit.text_area("reason", "Why it is urgent").show_when("urgent", True),
    )
    ports = [OutboundPort(title="In stock", tags=["in_stock"]), OutboundPort(title="Sold out", tags=["sold_out"])]
    plugin.add_action(
        Action(method="reserve", title="Reserve stock", request_handler=reserve, outbound=ports, form=form.build()),
        Action(method="wipe", title="Wipe the stock", request_handler=reserve),
    )
    await plugin.start()
    # nats-py's first flush can overtake the subscriptions that it has queued.
    await plugin.infra_conn.get_connection().request("inflow.v1.stock.@intro", b"", timeout=30)
    print("ready", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
