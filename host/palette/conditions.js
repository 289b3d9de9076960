// What the built-in operators share. Numbers too long for a double arrive as text, and compare exactly.
const { input: scope, data: form } = _exact();

const show = (value) => (value === undefined ? "missing" : JSON.stringify(value));
const isObject = (value) => typeof value === "object" && value !== null;
const isRecord = (value) => isObject(value) && !Array.isArray(value);

// A table asks for the same few paths and dates in every row.
function remembered(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

// The scope's value at `a.b`, `a[0].b` or `a["b.c"]`; undefined if it is missing.
const read = remembered((field) => keysOf(field).reduce(member, scope));

const member = (value, key) => (isObject(value) && Object.prototype.propertyIsEnumerable.call(value, key) ? value[key] : undefined);

function keysOf(field) {
  const path = typeof field === "string" ? field.trim() : "";
  if (path === "") throw new TypeError("`field` must name a field");
  const steps = /\.([^.[\]]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\]/y;
  const text = ["$", "$.", "$["].includes(path.slice(0, 2)) ? path.slice(1) : path[0] === "[" ? path : "." + path;
  const keys = [];
  while (steps.lastIndex < text.length) {
    const step = steps.exec(text);
    if (!step) throw new TypeError(`\`${path}\` is no path like \`order.lines[0].sku\``);
    keys.push(step[1] ?? step[2] ?? step[3] ?? step[4]);
  }
  return keys;
}

// [digits, exponent] of a number or of plain decimal text; otherwise undefined.
function decimal(value) {
  if (Number.isSafeInteger(value)) return [BigInt(value), 0];
  if (typeof value !== "number" && typeof value !== "string") return;
  const parts = /^(-?(?:0|[1-9]\d*))(?:\.(\d+))?(?:e([+-]\d+))?$/.exec(value);
  if (!parts || (parts[3] && typeof value === "string")) return;
  return [BigInt(parts[1] + (parts[2] ?? "")), Number(parts[3] ?? 0) - (parts[2]?.length ?? 0)];
}

function compare([left, leftExponent], [right, rightExponent]) {
  const least = Math.min(leftExponent, rightExponent);
  return Math.sign(Number(left * 10n ** BigInt(leftExponent - least) - right * 10n ** BigInt(rightExponent - least)));
}

const asText = (value) => (typeof value === "string" || typeof value === "number" ? String(value) : undefined);

function isAsText(test) {
  if (test.as === "text") return true;
  if (test.as === undefined || ["value", "", null].includes(test.as)) return false;
  throw new TypeError(`\`as\` is ${show(test.as)}, but must be "value" or "text"`);
}

// The one way to tell whether two values are the same. As text, `"2.10"` is not `"2.1"`.
function same(left, right, isText) {
  if (left === right) return true;
  if (typeof left === "object" || typeof right === "object") return isObject(left) && isObject(right) && sameMembers(left, right, isText);
  if (left === undefined || right === undefined) return false;
  if (isText || typeof left === "boolean" || typeof right === "boolean") return String(left) === String(right);
  // Equal decimals are equal as doubles too, and that is far cheaper to see.
  if (+left !== +right) return false;
  const numbers = [decimal(left), decimal(right)];
  return numbers.every(Boolean) && compare(...numbers) === 0;
}

function sameMembers(left, right, isText) {
  const keys = Object.keys(left);
  const alike = Array.isArray(left) === Array.isArray(right) && keys.length === Object.keys(right).length;
  return alike && keys.every((key) => Object.hasOwn(right, key) && same(left[key], right[key], isText));
}

function isAmong(found, items, isText) {
  // A word is the same as itself alone, and the engine's own search costs far less fuel.
  if (typeof found === "string" && isNaN(found) && found !== "true" && found !== "false") return items.includes(found);
  for (let index = 0; index < items.length; index++) {
    if (same(found, items[index], isText)) return true;
  }
  return false;
}

// An ISO 8601 calendar date or time, as a decimal of milliseconds. A time without a zone is UTC.
function instant(value) {
  if (value === "now") return decimal(Date.now());
  const pattern = /^(\d{4})(-?)(\d\d)\2(\d\d)(?:[Tt ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?(?:[Zz]| ?([+\u2212-])(\d\d)(?::?(\d\d))?)?)?$/;
  const parts = typeof value === "string" && pattern.exec(value);
  if (!parts) return;
  const [year, , month, day, hours, minutes, seconds, , , zoneHours, zoneMinutes] = parts.slice(1).map((part) => Number(part ?? 0));
  const fraction = parts[8] ?? "";
  const midnight = new Date(0);
  midnight.setUTCFullYear(year, month - 1, day);
  const isEndOfDay = hours === 24 && minutes + seconds + Number(fraction) === 0;
  if (midnight.getUTCMonth() !== month - 1 || (hours > 23 && !isEndOfDay) || minutes > 59 || seconds > 59) return;
  if (zoneHours > 23 || zoneMinutes > 59) return;
  const offset = (parts[9] === "+" ? 1 : -1) * (zoneHours * 60 + zoneMinutes);
  const whole = midnight / 1000 + (hours * 60 + minutes - offset) * 60 + seconds;
  return [BigInt(whole) * 10n ** BigInt(fraction.length) + BigInt(fraction), 3 - fraction.length];
}

// Without the `u` flag, `\p{L}` is quietly the text `p{L}`. With it, a needless escape such as `\-` is an error.
function regularExpression(pattern) {
  try {
    return new RegExp(pattern.replace(/\\([^])/g, (escape, sign) => (/[ !"#%&',\-:;<=>@_`~]/.test(sign) ? "\\x" + sign.charCodeAt(0).toString(16) : escape)), "u");
  } catch (error) {
    if (/\\[pPu]\{/.test(pattern)) throw error;
    return new RegExp(pattern);
  }
}

function need(parse, what, name, value) {
  const parsed = parse(value);
  if (parsed === undefined) throw new TypeError(`\`${name}\` is ${show(value)}, but must be ${what}`);
  return parsed;
}

const text = (name, value) => need(asText, "text", name, value);
const list = (name, value) => need((v) => (Array.isArray(v) ? v : undefined), "a list", name, value);
const some = (name, value) => need((v) => (v.length ? v : undefined), "a list with something in it", name, list(name, value));
const given = (test) => need((v) => v, "given", "value", test?.value);

const numbers = { parse: decimal, what: "a number", compare };
const dates = { parse: remembered(instant), what: "a date like 2030-01-02 or 2030-01-02T03:04:05Z", compare };
const texts = { parse: asText, what: "text", compare: (left, right) => (left > right) - (left < right) };
const scale = (test) => (isAsText(test) ? texts : numbers);

// `holds` is given the sign of the field less the operand.
function ordered(test, { parse, what, compare }, holds, operand = "value") {
  const wanted = need(parse, what, operand, test[operand]);
  return (found) => holds(compare(need(parse, what, test.field, found), wanted));
}

const onText = (test, holds) => (found) => found !== undefined && found !== null && holds(text(test.field, found));

// Each throws if its test is malformed, and else returns a function that says whether it holds for the field's value.
const operators = {
  eq(test) {
    const wanted = given(test);
    const isText = isAsText(test);
    return (found) => same(found, wanted, isText);
  },
  ne(test) {
    const isEqual = operators.eq(test);
    return (found) => !isEqual(found);
  },
  gt: (test) => ordered(test, scale(test), (sign) => sign > 0),
  gte: (test) => ordered(test, scale(test), (sign) => sign >= 0),
  lt: (test) => ordered(test, scale(test), (sign) => sign < 0),
  lte: (test) => ordered(test, scale(test), (sign) => sign <= 0),
  between(test) {
    const order = scale(test);
    const reachesMin = ordered(test, order, (sign) => sign >= 0, "min");
    const isWithinMax = ordered(test, order, (sign) => sign <= 0, "max");
    if (order.compare(order.parse(test.min), order.parse(test.max)) > 0) throw new RangeError("`min` is greater than `max`");
    return (found) => reachesMin(found) && isWithinMax(found);
  },
  before: (test) => ordered(test, dates, (sign) => sign < 0),
  after: (test) => ordered(test, dates, (sign) => sign > 0),
  in(test) {
    const items = list("value", test.value);
    const isText = isAsText(test);
    return (found) => isAmong(found, items, isText);
  },
  contains(test) {
    const wanted = given(test);
    const isText = isAsText(test);
    return (found) => {
      if (Array.isArray(found)) return isAmong(wanted, found, isText);
      const part = text("value", wanted);
      return onText(test, (whole) => whole.includes(part))(found);
    };
  },
  starts_with(test) {
    const start = text("value", test.value);
    return onText(test, (found) => found.startsWith(start));
  },
  ends_with(test) {
    const end = text("value", test.value);
    return onText(test, (found) => found.endsWith(end));
  },
  matches(test) {
    const pattern = regularExpression(text("value", test.value));
    return onText(test, (found) => pattern.test(found));
  },
  is_empty: () => (found) => (isObject(found) ? Object.keys(found).length === 0 : (found ?? "") === ""),
  exists: () => (found) => found !== undefined,
  all(test) {
    const conditions = some("conditions", test.conditions);
    return () => conditions.every(holds);
  },
  any(test) {
    const conditions = some("conditions", test.conditions);
    return () => conditions.some(holds);
  },
};

const isGroup = (operator) => operator === operators.all || operator === operators.any;

function operatorOf(test) {
  const written = String(test?.op);
  const name = written.startsWith("op_") ? written.slice(3) : written;
  if (!Object.hasOwn(operators, name)) throw new TypeError(`\`op\` is ${show(test?.op)}, which is no operator`);
  return operators[name];
}

const decide = (operator, test) => operator(test)(isGroup(operator) ? undefined : read(test.field));
const holds = (test) => decide(operatorOf(test), test);
