// `structuredClone`, for the types that exist here.
(function () {
  "use strict";
  const ERRORS = { Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
  const BOXES = [Boolean, Number, String, BigInt];
  const UNCLONABLE = [Promise, WeakMap, WeakSet, Symbol];

  const define = (object, name, value, enumerable) =>
    Object.defineProperty(object, name, { value, enumerable, writable: true, configurable: true });

  // A copy that lacks the parts which can lead back to it.
  function shell(value, clone) {
    if (Array.isArray(value)) return new Array(value.length);
    if (value instanceof Date) return new Date(value.getTime());
    if (value instanceof RegExp) return new RegExp(value.source, value.flags);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
    if (ArrayBuffer.isView(value)) {
      return new globalThis[value[Symbol.toStringTag]](clone(value.buffer), value.byteOffset, value.length);
    }
    if (value instanceof Error) return new (Object.hasOwn(ERRORS, value.name) ? ERRORS[value.name] : Error)(value.message);
    return BOXES.some((box) => value instanceof box) ? Object(value.valueOf()) : {};
  }

  function structuredClone(whole, options) {
    const copies = new Map();
    function clone(value) {
      if (typeof value === "function" || typeof value === "symbol" || UNCLONABLE.some((own) => value instanceof own)) {
        throw new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
      }
      if (typeof value !== "object" || value === null) return value;
      if (copies.has(value)) return copies.get(value);
      const copy = shell(value, clone);
      copies.set(value, copy);
      if (copy instanceof Map) for (const [key, item] of [...value]) copy.set(clone(key), clone(item));
      else if (copy instanceof Set) for (const item of [...value]) copy.add(clone(item));
      else if (copy instanceof Error && Object.hasOwn(value, "cause")) define(copy, "cause", clone(value.cause), false);
      else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
        for (const name of Object.keys(value)) define(copy, name, clone(value[name]), true);
      }
      return copy;
    }
    const copy = clone(whole);
    for (const buffer of options?.transfer ?? []) buffer.transfer();
    return copy;
  }

  define(globalThis, "structuredClone", structuredClone, false);
});
