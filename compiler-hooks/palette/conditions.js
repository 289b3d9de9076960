// What the built-in operators share. Numbers too long for a double arrive as text, and compare exactly.
const { input: scope, data: form } = _exact();

const show = (value) => (value === undefined ? "missing" : JSON.stringify(value));
const isObject = (value) => typeof value === "object" && value !== null;
const isRecord = (value) => isObject(value) && !Array.isArray(value);

// For `a.b`, `a[0].b` or `a["b.c"]`, a function that gives the scope's value there, or undefined.
function reader(field) {
  const path = typeof field === "string" ? field.trim() : "";
  if (path === "") throw new TypeError("`field` must name a field");
  const steps = /\.([^.[\]]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\]/y;
  const text = /^\$($|[.[])/.test(path) ? path.slice(1) : path[0] === "[" ? path : "." + path;
  const keys = [];
  while (steps.lastIndex < text.length) {
    const step = steps.exec(text);
    if (!step) throw new TypeError(`\`${path}\` is no path like \`order.lines[0].sku\``);
    keys.push(step[1] ?? step[2] ?? step[3] ?? step[4]);
  }
  const member = (value, key) => (isObject(value) && Object.prototype.propertyIsEnumerable.call(value, key) ? value[key] : undefined);
  return () => keys.reduce(member, scope);
}

// [digits, exponent] of a number or of plain decimal text; otherwise undefined.
function decimal(value) {
  if (typeof value !== "number" && typeof value !== "string") return;
  const parts = /^(-?(?:0|[1-9]\d*))(?:\.(\d+))?(?:e([+-]\d+))?$/.exec(value);
  if (!parts || (parts[3] && typeof value === "string")) return;
  return [BigInt(parts[1] + (parts[2] ?? "")), Number(parts[3] ?? 0) - (parts[2]?.length ?? 0)];
}

function compare([left, leftExponent], [right, rightExponent]) {
  const least = Math.min(leftExponent, rightExponent);
  return Math.sign(Number(left * 10n ** BigInt(leftExponent - least) - right * 10n ** BigInt(rightExponent - least)));
}

const asText = (value) => (["string", "number"].includes(typeof value) ? String(value) : undefined);

function isAsText(test) {
  if (["value", "text", ""].includes(test.as ?? "")) return test.as === "text";
  throw new TypeError(`\`as\` is ${show(test.as)}, but must be "value" or "text"`);
}

// The one way to tell whether two values are the same. As text, `"2.10"` is not `"2.1"`.
function equality(test) {
  const readsNumbers = !isAsText(test);
  return function same(left, right) {
    if (left === right) return true;
    if (isObject(left) && isObject(right)) {
      const keys = Object.keys(left);
      const alike = Array.isArray(left) === Array.isArray(right) && keys.length === Object.keys(right).length;
      return alike && keys.every((key) => Object.hasOwn(right, key) && same(left[key], right[key]));
    }
    if ([left, right].some((value) => isObject(value) || value === null || value === undefined)) return false;
    if (!readsNumbers || typeof left === "boolean" || typeof right === "boolean") return String(left) === String(right);
    const numbers = [decimal(left), decimal(right)];
    return numbers.every(Boolean) && compare(...numbers) === 0;
  };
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
const dates = { parse: instant, what: "a date like 2030-01-02 or 2030-01-02T03:04:05Z", compare };
const texts = { parse: asText, what: "text", compare: (left, right) => (left > right) - (left < right) };
const scale = (test) => (isAsText(test) ? texts : numbers);

// `holds` is given the sign of the field less the operand.
function ordered(test, { parse, what, compare }, holds, operand = "value") {
  const read = reader(test.field);
  const wanted = need(parse, what, operand, test[operand]);
  return () => holds(compare(need(parse, what, test.field, read()), wanted));
}

function onText(test, holds) {
  const read = reader(test.field);
  return () => (read() ?? null) !== null && holds(text(test.field, read()));
}

// Each throws if its test is malformed, and else returns a function that says whether the test holds for the scope.
const operators = {
  eq: (test) => operators.in({ ...test, value: [given(test)] }),
  ne(test) {
    const isEqual = operators.eq(test);
    return () => !isEqual();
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
    return () => reachesMin() && isWithinMax();
  },
  before: (test) => ordered(test, dates, (sign) => sign < 0),
  after: (test) => ordered(test, dates, (sign) => sign > 0),
  in(test) {
    const read = reader(test.field);
    const items = list("value", test.value);
    const same = equality(test);
    return () => {
      const found = read();
      return items.some((item) => same(found, item));
    };
  },
  contains(test) {
    const read = reader(test.field);
    const wanted = given(test);
    const same = equality(test);
    return () => {
      const found = read();
      if (Array.isArray(found)) return found.some((item) => same(item, wanted));
      const part = text("value", wanted);
      return onText(test, (whole) => whole.includes(part))();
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
  is_empty(test) {
    const read = reader(test.field);
    return () => (isObject(read()) ? Object.keys(read()).length === 0 : (read() ?? "") === "");
  },
  exists(test) {
    const read = reader(test.field);
    return () => read() !== undefined;
  },
  all(test) {
    const conditions = some("conditions", test.conditions);
    return () => conditions.every(holds);
  },
  any(test) {
    const conditions = some("conditions", test.conditions);
    return () => conditions.some(holds);
  },
};

function operatorOf(test) {
  const name = String(test?.op).replace(/^op_/, "");
  if (!Object.hasOwn(operators, name)) throw new TypeError(`\`op\` is ${show(test?.op)}, which is no operator`);
  return operators[name];
}

const holds = (test) => operatorOf(test)(test)();
