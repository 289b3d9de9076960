// `URL` and `URLSearchParams`. The four functions that it is given do the parsing and the encoding.
(function (parse, change, decode, encode) {
  "use strict";
  const PARTS = "href protocol username password host hostname port pathname search hash origin".split(" ");
  const text = (value) => `${value}`.toWellFormed();
  const parseWith = (url, base) => parse(text(url), base === undefined ? undefined : text(base));
  const invalid = () => Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL" });
  let attach;
  let reset;

  function pairOf(given) {
    const pair = typeof given === "object" ? Array.from(given, text) : [];
    if (pair.length !== 2) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
    return pair;
  }

  class URLSearchParams {
    #pairs;
    #onChange;

    static {
      attach = (params, onChange) => {
        params.#onChange = onChange;
      };
      reset = (params, search) => {
        params.#pairs = decode(search.slice(1));
      };
    }

    constructor(given = "") {
      if (Object(given) !== given) this.#pairs = decode(text(given).replace(/^\?/, ""));
      else this.#pairs = Array.from(given[Symbol.iterator] ? given : Object.entries(given), pairOf);
    }

    #change(pairs) {
      this.#pairs = pairs;
      this.#onChange?.(this.toString());
    }

    #matching(name, value) {
      const [wantedName, wantedValue] = [text(name), text(value)];
      return (pair) => pair[0] === wantedName && (value === undefined || pair[1] === wantedValue);
    }

    get size() {
      return this.#pairs.length;
    }

    append(name, value) {
      this.#pairs.push([text(name), text(value)]);
      this.#change(this.#pairs);
    }

    delete(name, value) {
      const matches = this.#matching(name, value);
      this.#change(this.#pairs.filter((pair) => !matches(pair)));
    }

    get(name) {
      return this.#pairs.find(this.#matching(name))?.[1] ?? null;
    }

    getAll(name) {
      return this.#pairs.filter(this.#matching(name)).map((pair) => pair[1]);
    }

    has(name, value) {
      return this.#pairs.some(this.#matching(name, value));
    }

    set(name, value) {
      const matches = this.#matching(name);
      const first = this.#pairs.find(matches);
      if (!first) return this.append(name, value);
      first[1] = text(value);
      this.#change(this.#pairs.filter((pair) => pair === first || !matches(pair)));
    }

    sort() {
      this.#change(this.#pairs.sort(([left], [right]) => Number(left > right) - Number(left < right)));
    }

    forEach(visit, self) {
      for (const [name, value] of this) visit.call(self, value, name, this);
    }

    *entries() {
      for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
    }

    *keys() {
      for (const pair of this) yield pair[0];
    }

    *values() {
      for (const pair of this) yield pair[1];
    }

    [Symbol.iterator]() {
      return this.entries();
    }

    toString() {
      return this.#pairs.map((pair) => `${encode(pair[0])}=${encode(pair[1])}`).join("&");
    }
  }

  class URL {
    #parts;
    #params;

    static {
      for (const [index, part] of PARTS.entries()) {
        function get() {
          return this.#parts[index];
        }
        function set(value) {
          this.#change(part, text(value));
          if (this.#params && (part === "search" || part === "href")) reset(this.#params, this.search);
        }
        const accessors = part === "origin" ? { get } : { get, set };
        Object.defineProperty(URL.prototype, part, { ...accessors, enumerable: true, configurable: true });
      }
    }

    static canParse(url, base) {
      return Boolean(parseWith(url, base));
    }

    static parse(url, base) {
      return URL.canParse(url, base) ? new URL(url, base) : null;
    }

    constructor(url, base) {
      this.#parts = parseWith(url, base);
      if (!this.#parts) throw invalid();
    }

    #change(part, value) {
      const parts = change(this.#parts[0], part, value);
      if (!parts) throw invalid();
      this.#parts = parts;
    }

    get searchParams() {
      if (!this.#params) {
        this.#params = new URLSearchParams(this.search);
        attach(this.#params, (query) => this.#change("search", query));
      }
      return this.#params;
    }

    toString() {
      return this.href;
    }

    toJSON() {
      return this.href;
    }
  }

  for (const value of [URL, URLSearchParams]) {
    Object.defineProperty(value.prototype, Symbol.toStringTag, { value: value.name, configurable: true });
    Object.defineProperty(globalThis, value.name, { value, writable: true, configurable: true });
  }
});
