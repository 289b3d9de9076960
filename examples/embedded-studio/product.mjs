// A product that shows one rule of the studio in a frame. It needs the host's secret in POINTSMAN_JWT_SECRET, and the
// host needs `--frame-origin http://127.0.0.1:8001`.
//
//   node product.mjs http://127.0.0.1:9001 8001

import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

const [host, port] = process.argv.slice(2);
const LIFETIME = 900;

/** A real product makes this only for a user who is signed in, with that user's name and company. */
function token() {
  const now = Date.now() / 1000;
  const claims = { tenant: "acme", sub: "editor", roles: ["view", "edit"], names: ["acme.policy"] };
  const parts = [{ alg: "HS256" }, { ...claims, iat: now, exp: Math.ceil(now + LIFETIME) }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", process.env.POINTSMAN_JWT_SECRET).update(signed).digest("base64url")}`;
}

const page = readFileSync(new URL("index.html", import.meta.url));

createServer(({ url }, response) => {
  const text = url === "/token" ? token() : url === "/host" ? host : undefined;
  response.writeHead(200, { "content-type": text ? "text/plain" : "text/html", "cache-control": "no-store" });
  response.end(text ?? page);
}).listen(Number(port), "127.0.0.1", () => console.log(`open http://127.0.0.1:${port}`));
