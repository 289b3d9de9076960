import os
import sys

from flask import Flask, request
from standardwebhooks import Webhook, WebhookVerificationError

app, signatures = Flask("payments"), Webhook(os.environ["POINTSMAN_WEBHOOK_SECRET"])
app.register_error_handler(WebhookVerificationError, lambda why: (str(why), 401))
transfers: dict[str, int] = {}


@app.post("/pay")
def pay() -> dict[str, object]:
    expense = signatures.verify(request.data, dict(request.headers))["data"]
    # A request may come twice, with the same id, and must be paid only once.
    transfer = transfers.setdefault(request.headers["webhook-id"], len(transfers) + 1)
    return {"tags": ["paid"], "transfer": transfer} if expense["amount"] <= 5000 else {"tags": ["over-limit"]}


app.run(port=int(sys.argv[1]), threaded=False)
