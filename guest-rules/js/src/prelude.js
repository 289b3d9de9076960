// Runs once, before the snapshot. Returns the helpers that the engine calls later.
(function (log, lookup, random, quoted) {
  "use strict";
  const { parse, stringify } = JSON;
  const { isFinite } = Number;

  function show(value) {
    try {
      if (typeof value === "bigint") return `${value}n`;
      if (typeof value === "function") return `[function ${value.name}]`;
      if (value instanceof Error || value instanceof RegExp) return String(value);
      if (value instanceof Set || value instanceof Map) {
        return `${value.constructor.name} ${show([...value])}`;
      }
      if (typeof value !== "object" && typeof value !== "string") return String(value);
      return stringify(value, (_, item) => {
        if (typeof item === "bigint") return `${item}n`;
        return typeof item === "number" && !isFinite(item) ? String(item) : item;
      });
    } catch {
      return "[object that cannot be shown]";
    }
  }

  const text = (value) => (typeof value === "string" ? value : show(value));
  const write = (...values) => log(values.map(text).join(" ").toWellFormed());
  for (const name of ["log", "info", "warn", "error", "debug", "trace", "dir", "table"]) {
    console[name] = write;
  }
  console.assert = (holds, ...values) => (holds ? undefined : write("assertion failed:", ...values));
  globalThis._log = write;
  globalThis._get = (path) => parse(lookup(String(path)));
  let given = globalThis;
  globalThis._exact = () => {
    const [scope, settings] = [quoted(0), quoted(1)];
    return { input: scope ? parse(scope) : given.input, data: settings ? parse(settings) : given.data };
  };
  Math.random = random;

  // JSON would turn NaN into null, and `null < 500` is true in whichever rule reads it next.
  function refuseNonFinite(key, item) {
    if (typeof item === "number" && !isFinite(item)) {
      throw new TypeError(key ? `\`${key}\` is ${item}` : `it is ${item}`);
    }
    return item;
  }

  function toJson(value) {
    const json = stringify(value);
    return json?.includes("null") ? stringify(value, refuseNonFinite) : json;
  }

  const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

  // A module has no globals for its scope and data.
  function withExact(rule) {
    return (input, data) => {
      given = { input, data };
      return rule(input, data);
    };
  }

  return { show, text, toJson, sourceOf, withExact };
});
