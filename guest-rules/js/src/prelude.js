// Runs once, before the snapshot. Returns the helpers that the engine calls later.
(function (log, lookup, random, quoted, mayHoldLong, digitsIfLong, decode) {
  "use strict";
  const { parse, stringify, rawJSON } = JSON;
  const { isFinite } = Number;

  // An integer beyond 2^53 keeps its digits on its way out of JSON and back.
  const exactly = {
    parse(json, reviver) {
      const source = `${json}`;
      if (!mayHoldLong(source.toWellFormed())) return parse(source, reviver);
      if (typeof reviver !== "function") {
        // This throws for what is malformed or too deep, which the decoder leaves to its callers.
        parse(source);
        return decode(source.replace(/\p{Surrogate}/gu, (lone) => stringify(lone).slice(1, -1)));
      }
      return parse(source, function (key, item, context) {
        const isInDoubt = Number.isInteger(item) && !Number.isSafeInteger(item);
        if (isInDoubt && !context.source) throw new RangeError(`the long integer at \`${key}\` would lose its digits`);
        const digits = isInDoubt && digitsIfLong(context.source);
        return reviver.call(this, key, digits ? BigInt(digits) : item, context);
      });
    },
    stringify(value, replacer, space) {
      try {
        return stringify(value, replacer, space);
      } catch (error) {
        if (!error?.message?.includes("BigInt") || Array.isArray(replacer)) throw error;
      }
      function withDigits(key, item) {
        const replaced = typeof replacer === "function" ? replacer.call(this, key, item) : item;
        return typeof replaced === "bigint" ? rawJSON(`${replaced}`) : replaced;
      }
      return stringify(value, withDigits, space);
    },
  };
  Object.assign(JSON, exactly);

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
  globalThis._get = (path) => exactly.parse(lookup(String(path)));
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
    const json = exactly.stringify(value);
    return json?.includes("null") ? exactly.stringify(value, refuseNonFinite) : json;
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
