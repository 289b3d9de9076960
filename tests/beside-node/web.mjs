// The scopes steer around the places where Node 20 strays from the standard: a base with no slashes, a stray `%` beside
// other scripts, `..` under a scheme of one's own, a port of letters, and `canParse` of a name with accents.
const BASES = [undefined, "https://example.com/a/b?c#d"];
const SETTABLE = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

export function scope({ below, pick }) {
  const some = (pieces, most) => Array.from({ length: below(most + 1) }, () => pick(pieces)).join("");
  const text = () => some([..."aZ09 +&=?#/é€*~-_.", "%41", "%C3%A9", "😀"], 5);
  const host = () =>
    pick(["example.com", "EXAMPLE.com.", "bücher.de", "127.0.0.1", "0x7f.1", "1.2.3.256", "a b", "localhost"]);
  const scheme = pick(["https://", "http://", "HTTP://", "ws://", "ftp://", "shop://", "mailto:", "//", "", " https:"]);
  const authority = pick(["", "", "me@", "me:p%40ss@"]) + pick([host(), host(), "[2001:DB8::0:1]", "[::1", "[1:2]"]);
  const port = pick(["", "", ":80", ":443", ":8080", ":99999", ":x"]);
  const up = scheme === "shop://" ? "/b" : "/..";
  const path = some(["/", "/a", up, "/.", "/b c", "/é", "/%2e", "?", "?q=1", "#", "#top", "&x=%20"], 4);
  const part = pick(SETTABLE);
  const values = [
    "",
    "8443",
    ...(part === "port" ? [] : ["http", "wss:", "other.org", "other.org:81", "x y", "/p/q", "?a=b"]),
  ];
  return {
    url: scheme + authority + port + path,
    base: pick(BASES),
    change: [part, pick(values)],
    query: some(["a=1", "b=", "a=x+y", "&", "&", "?", "=", text()], 6),
    texts: [text(), text()],
    base64: some([..."QUJDZ29sZA+/", "=", "==", " ", "\n", "-"], 9),
  };
}

function attempt(work) {
  try {
    return work() ?? null;
  } catch (error) {
    return error.name;
  }
}

const parts = (url) => [...SETTABLE.map((name) => url[name]), url.href, url.origin, [...url.searchParams]];

function edited(query, [name, value]) {
  const members = new URLSearchParams(query);
  const before = [[...members], members.get("a"), members.getAll("a"), members.has("b"), members.size];
  members.append(name, value);
  members.set("a", value);
  members.delete("b");
  members.sort();
  return [before, String(members), String(new URLSearchParams({ [name]: value }))];
}

function cloned(input) {
  const original = { input, when: new Date(5), map: new Map([[1, new Set(input.texts)]]), pattern: /a/giu };
  Object.assign(original, { self: original, bytes: new Uint8Array([1, 2]), error: new RangeError("far") });
  const copy = structuredClone(original);
  const isOwn = [copy.self === copy, copy.input !== input, copy.error instanceof RangeError];
  return [
    isOwn,
    copy.input,
    copy.when,
    [...copy.map.get(1)],
    String(copy.pattern),
    [...copy.bytes],
    copy.error.message,
  ];
}

export default (input) => ({
  parts: attempt(() => parts(new URL(input.url, input.base))),
  parses: URL.canParse(input.url.replace(/[üé]/g, "u"), input.base),
  changed: attempt(() => parts(Object.assign(new URL(input.url), Object.fromEntries([input.change])))),
  linked: attempt(() => {
    const url = new URL(input.url);
    url.searchParams.append(...input.texts);
    return url.href;
  }),
  query: edited(input.query, input.texts),
  decoded: attempt(() => atob(input.base64)),
  encoded: attempt(() => btoa(input.texts[0])),
  cloned: cloned(input),
  refused: attempt(() => structuredClone({ work() {} })),
});
