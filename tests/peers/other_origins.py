"""Calls a host from Chromium, out of a page on each of these ports, and prints what each page could read."""

import json
import os
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

CALL = """async ([url, token]) => {
  const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Pointsman-Key": "k"};
  try {
    const reply = await fetch(url, {method: "POST", headers, body: '{"scope": {}}'});
    const body = await reply.json();
    return body.tags?.[0] ?? body.error.kind;
  } catch {
    return "blocked";
  }
}"""

url, token, *ports = sys.argv[1:]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"]).new_page()
    seen = []
    for port in ports:
        server = ThreadingHTTPServer(("127.0.0.1", int(port)), SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{port}/")
        seen.append([page.evaluate(CALL, [url, bearer]) for bearer in (token, "wrong")])
    print(json.dumps(seen))
