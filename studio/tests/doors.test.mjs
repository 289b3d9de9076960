// Who gets into the studio, and what cannot get out of it.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { button, link, settled, tab, typeIn } from "../tools/browser.mjs";
import { repository, start, startStudio } from "../tools/processes.mjs";
import { freePort, inspect, onFolder, SECRET, scratch, sees, site, textsOf, visit } from "./support.mjs";

test("she signs in through the identity provider, and again after her token has ended", async (t) => {
  const issuer = `http://127.0.0.1:${await freePort()}`;
  const own = await site(t, async (origin) => {
    const keys = scratch(t);
    symlinkSync(`${repository}/.tools/node/node_modules`, keys.path("node_modules"));
    const options = { cwd: keys.folder, env: { ...process.env, STUDIO: `${origin}/studio/` } };
    t.after(
      (
        await start(
          "node",
          [`${repository}/tests/peers/provider.mjs`, new URL(issuer).port, "rsa-1"],
          /^ready/,
          options,
        )
      ).stop,
    );
    return [
      "--jwks",
      `${issuer}/jwks`,
      "--issuer",
      issuer,
      "--audience",
      "https://rules.example",
      "--studio-client",
      "studio",
    ];
  });
  own.release("policy.xlsx", 1);
  const page = await visit(t, `${own.origin}/studio/?state=forged&code=x`);
  await sees(page, "Signing in was broken off");
  await page.goto(`${own.origin}/studio/#id=acme.policy`);
  await inspect(page, "sign-in");
  await button(page, "Sign in").click();
  await sees(page, "editor · acme");
  assert.equal(page.url(), `${own.origin}/studio/#id=acme.policy`);
  await typeIn(page, "B5", "1");
  own.files.run(`revoke --sub editor --url ${own.origin} --bearer ${own.token("admin", "manage")}`);
  await typeIn(page, "C5", "A token sum");
  await button(page, "Sign in again").waitFor();
  // The provider's tokens are dated in whole seconds, and must be later than the revocation.
  await page.waitForTimeout(1_100);
  await button(page, "Sign in again").click();
  await sees(page, "Every case has a row");
  await page.getByText("Your sign-in has run out").waitFor({ state: "detached" });
  assert.deepEqual(await textsOf(page, "B5 C5"), ["1", "A token sum"]);
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
});

test("a product that the operator lists shows one rule in its own colours, and no other site can", async (t) => {
  const [listed, other] = [await freePort(), await freePort()];
  const own = await site(t, ["--frame-origin", `http://127.0.0.1:${listed}`]);
  own.release("policy.xlsx", 1);
  const product = async (port) => {
    const options = { env: { ...process.env, POINTSMAN_JWT_SECRET: SECRET } };
    t.after(
      (await start("node", [`${repository}/examples/embedded-studio/product.mjs`, own.origin, port], /^open/, options))
        .stop,
    );
    return visit(t, `http://127.0.0.1:${port}`);
  };
  const page = await product(listed);
  const frame = page.frameLocator("iframe");
  await typeIn(frame, "B5", "1");
  assert.equal(
    await link(frame, "See what changes").evaluate((own) => getComputedStyle(own).backgroundColor),
    "rgb(11, 107, 87)",
  );
  assert.equal(await link(frame, /rules/i).count(), 0);
  // The frame asks the product for another token by itself.
  own.files.run(`revoke --sub editor --url ${own.origin} --bearer ${own.token("admin", "manage")}`);
  await link(frame, "See what changes").click();
  await frame.getByLabel("What did you change, and why?").fill("From the product");
  await button(frame, "Ask for a review").click();
  await sees(frame, "Sent as version 2");
  await settled(frame);
  if (process.env.PICTURES) await page.screenshot({ path: `${process.env.PICTURES}/framed.png` });

  const stranger = await product(other);
  const refusal = stranger.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
  await stranger.reload();
  await refusal;
  assert.equal(await stranger.frameLocator("iframe").locator("#studio").count(), 0);
});

test("the local studio needs its own secret, and neither reads nor writes outside its folder", async (t) => {
  const files = scratch(t);
  mkdirSync(files.path("own/.git"), { recursive: true });
  files.write("secret.js", "export default 'kept-outside'");
  files.write("secret.json", '{"type": "object", "title": "kept-outside"}');
  files.write(
    "own/gate.js",
    "import secret from '../secret.js'; import other from './link.js'; export default () => secret + other",
  );
  files.write("own/gate.test.yaml", "scope_schema: ../secret.json\ncases: [{name: a, tags: []}]");
  symlinkSync("../secret.js", files.path("own/link.js"));
  symlinkSync("../nowhere.js", files.path("own/loose.js"));
  symlinkSync("..", files.path("own/up"));
  const [studio, second] = [await startStudio(files.path("own")), await startStudio(files.path("own"))];
  t.after(() => Promise.all([studio.stop(), second.stop()]));
  assert.equal(studio.lines[0], studio.address);
  const ask = (path, body, token = studio.token) =>
    fetch(`${studio.origin}${path}`, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, origin: "http://other.example" },
    });

  for (const token of ["", second.token]) assert.equal((await ask("/v1/folder", undefined, token)).status, 401);
  const listing = await ask("/v1/folder");
  assert.equal(listing.headers.get("access-control-allow-origin"), null);
  assert.deepEqual(
    (await listing.json()).entries.map(({ path }) => path),
    ["gate.js"],
  );
  assert.deepEqual(Object.keys((await (await ask("/v1/folder/files?path=gate.js")).json()).files), [
    "gate.js",
    "gate.test.yaml",
  ]);
  for (const path of [
    "../secret.js",
    files.path("secret.js"),
    "link.js",
    "loose.js",
    "up/secret.js",
    "up/new.js",
    ".git/hook.js",
    "run.sh",
  ]) {
    assert.equal((await ask(`/v1/folder/files?path=${path}`)).status, 403, path);
    assert.ok([400, 403].includes((await ask("/v1/folder/files", { files: { [path]: "1" } })).status), path);
  }
  assert.deepEqual(
    ["nowhere.js", "new.js"].map((name) => existsSync(files.path(name))),
    [false, false],
  );
  assert.equal(
    (await ask("/v1/folder/files", { files: { "a.js": "1", "gate.js": "2" }, was: { "gate.js": "other" } })).status,
    409,
  );
  assert.equal(existsSync(files.path("own/a.js")), false);

  const { headers } = await ask("/studio/");
  assert.match(
    headers.get("content-security-policy"),
    /^default-src 'none';( [a-z-]+ '(self|none)';)+ frame-ancestors 'none'$/,
  );
  assert.equal(headers.get("referrer-policy"), "no-referrer");
  await sees(await visit(t, studio.origin), "You are not signed in");
});

test("markup in a name, a cell or a test stays text, and the token leaves the address", async (t) => {
  const [files, markup] = [scratch(t), "<img src=x onerror=alert(1)>"];
  files.write(`${markup}.csv`, `a,then tags,then say\n"""${markup}""",x,"""${markup}"""\n-,y,no\n`);
  files.write(`${markup}.test.yaml`, `cases: [{name: "${markup}", scope: {a: "${markup}"}, tags: ["${markup}"]}]`);
  const { page } = await onFolder(t, files, `${markup}.csv`);
  assert.doesNotMatch(page.url(), /token/);
  await typeIn(page, "C3", `"${markup}"`);
  for (const screen of ["Table", "Try", "Review"]) {
    await tab(page, screen).click();
    await settled(page);
    await page.locator(".page, .grid").getByText(markup).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
  }
});

test("the first screen loads at most 400 kB, and no editor", async (t) => {
  const { page } = await onFolder(t, scratch(t, "expenses"));
  const loaded = await page.evaluate(() =>
    performance
      .getEntries()
      .filter((entry) => entry.encodedBodySize)
      .map((entry) => [entry.name, entry.encodedBodySize]),
  );
  const bytes = loaded.reduce((sum, [, size]) => sum + size, 0);
  assert.ok(bytes > 50_000 && bytes <= 400_000, `${bytes}`);
  assert.doesNotMatch(loaded.join(), /\/(Table|Code|Try|TryFlow|Review|Canvas|Runs|Approvals)-/);
});
