// An OpenID provider on loopback. It takes a port and the ids of its keys, of which the first signs. A key is kept in a
// file, so that it stays the same when the provider starts again. With the studio's address in STUDIO, it signs an editor in to that.

import { generateKeyPairSync } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const installed = createRequire(`${process.cwd()}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(installed).href);
const [port, ...ids] = process.argv.slice(2);

const algorithmOf = (id) => (id.startsWith("ec") ? "ES256" : "RS256");

function keyFor(id) {
  if (!existsSync(`${id}.jwk`)) {
    const { privateKey } = id.startsWith("ec")
      ? generateKeyPairSync("ec", { namedCurve: "P-256" })
      : generateKeyPairSync("rsa", { modulusLength: 2048 });
    writeFileSync(`${id}.jwk`, JSON.stringify({ ...privateKey.export({ format: "jwk" }), kid: id }));
  }
  return JSON.parse(readFileSync(`${id}.jwk`, "utf8"));
}

const client = {
  client_id: "ana",
  client_secret: "secret",
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
  id_token_signed_response_alg: algorithmOf(ids[0]),
};

const studio = { client_id: "studio", token_endpoint_auth_method: "none", redirect_uris: [process.env.STUDIO] };
const EDITOR = { tenant: "acme", roles: ["view", "edit"] };

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: process.env.STUDIO ? [client, studio] : [client],
  findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  jwks: { keys: ids.map(keyFor) },
  ttl: { ClientCredentials: (context) => Number(context.get("lifetime") || 600) },
  extraTokenClaims: (context) => (process.env.STUDIO ? EDITOR : JSON.parse(context.get("claims"))),
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context, audience) => ({
        scope: "",
        audience,
        accessTokenFormat: "jwt",
        jwt: { sign: { alg: algorithmOf(ids[0]), kid: ids[0] } },
      }),
    },
  },
});

// This stands for the provider's own pages, on which a person gives a password and consents.
provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const grant = new provider.Grant({ accountId: "editor", clientId: "studio" });
  grant.addOIDCScope("openid");
  const result = { login: { accountId: "editor" }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

provider.listen(Number(port), "127.0.0.1", () => console.log("ready"));
