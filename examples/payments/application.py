import os
import sys

from flask import Flask, request
from standardwebhooks import Webhook, WebhookVerificationError

app, signatures = Flask("application"), Webhook(os.environ["POINTSMAN_WEBHOOK_SECRET"])
app.register_error_handler(WebhookVerificationError, lambda why: (str(why), 401))


@app.post("/finished")
def finished() -> str:
    run = signatures.verify(request.data, dict(request.headers))
    print(f"{run['ref']} is {run['status']}, and its payment is {run['context'].get('payment')}", flush=True)
    return ""


app.run(port=int(sys.argv[1]))
