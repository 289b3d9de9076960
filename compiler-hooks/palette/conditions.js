// What the built-in operators share. Numbers too long for a double arrive as text, and compare exactly.
const { input: scope, data: form } = _exact();

const show = (value) => (value === undefined ? "missing" : JSON.stringify(value));
const isObject = (value) => typeof value === "object" && value !== null;

// `a.b`, `a[0].b`, `a["b.c"]`; undefined if it is missing.
function read(path) {
  const steps = /\.([^.[\]]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\]/y;
  if (typeof path !== "string" || path === "") throw new TypeError("`field` must name a field");
  const text = /^\$($|[.[])/.test(path) ? path.slice(1) : path[0] === "[" ? path : "." + path;
  let value = scope;
  while (steps.lastIndex < text.length) {
    const step = steps.exec(text);
    if (!step) throw new TypeError(`\`${path}\` is no path like \`order.lines[0].sku\``);
    const key = step[1] ?? step[2] ?? step[3] ?? step[4];
    value = isObject(value) && Object.prototype.propertyIsEnumerable.call(value, key) ? value[key] : undefined;
  }
  return value;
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

function same(left, right) {
  if (left === right) return true;
  if (isObject(left) && isObject(right)) {
    const keys = Object.keys(left);
    const alike = Array.isArray(left) === Array.isArray(right) && keys.length === Object.keys(right).length;
    return alike && keys.every((key) => Object.hasOwn(right, key) && same(left[key], right[key]));
  }
  if (typeof left === "boolean" || typeof right === "boolean") {
    return !isObject(left) && !isObject(right) && String(left) === String(right);
  }
  const numbers = [decimal(left), decimal(right)];
  return numbers.every(Boolean) && compare(...numbers) === 0;
}

// As a decimal of milliseconds. A time without a zone is UTC.
function instant(value) {
  if (value === "now") return decimal(Date.now());
  const pattern = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)?([Zz]|[+-]\d\d:\d\d)?)?$/;
  const [, day, time = "00:00", seconds = ":00", fraction = "", zone = "Z"] = (typeof value === "string" && pattern.exec(value)) || [];
  const whole = Date.parse(`${day}T${time}${seconds}${zone.toUpperCase()}`);
  if (Number.isNaN(whole) || !new Date(day).toISOString().startsWith(day)) return;
  return [BigInt(whole / 1000) * 10n ** BigInt(fraction.length) + BigInt(fraction), 3 - fraction.length];
}

function need(parse, what, name, value) {
  const parsed = parse(value);
  if (parsed === undefined) throw new TypeError(`\`${name}\` is ${show(value)}, but must be ${what}`);
  return parsed;
}

const order = (parse, what) => (test, name = "value") =>
  compare(need(parse, what, test.field, read(test.field)), need(parse, what, name, test[name]));
const byNumber = order(decimal, "a number");
const byDate = order(instant, "a date like 2030-01-02 or 2030-01-02T03:04:05Z");
const text = (name, value) => need((v) => (["string", "number"].includes(typeof v) ? String(v) : undefined), "text", name, value);
const list = (name, value) => need((v) => (Array.isArray(v) ? v : undefined), "a list", name, value);
const some = (name, value) => need((v) => (v.length ? v : undefined), "a list with something in it", name, list(name, value));
const given = (test) => need((v) => v, "given", "value", test.value);

function onText(test, holds) {
  const [found, wanted] = [read(test.field), text("value", test.value)];
  return found !== undefined && found !== null && holds(text(test.field, found), wanted);
}

const operators = {
  eq: (test) => same(read(test.field), given(test)),
  ne: (test) => !same(read(test.field), given(test)),
  gt: (test) => byNumber(test) > 0,
  gte: (test) => byNumber(test) >= 0,
  lt: (test) => byNumber(test) < 0,
  lte: (test) => byNumber(test) <= 0,
  between(test) {
    const [overMin, overMax] = [byNumber(test, "min"), byNumber(test, "max")];
    if (compare(decimal(test.min), decimal(test.max)) > 0) throw new RangeError("`min` is greater than `max`");
    return overMin >= 0 && overMax <= 0;
  },
  before: (test) => byDate(test) < 0,
  after: (test) => byDate(test) > 0,
  in(test) {
    const found = read(test.field);
    return list("value", test.value).some((item) => same(found, item));
  },
  contains(test) {
    const found = read(test.field);
    return Array.isArray(found) ? found.some((item) => same(item, given(test))) : onText(test, (a, b) => a.includes(b));
  },
  starts_with: (test) => onText(test, (found, wanted) => found.startsWith(wanted)),
  ends_with: (test) => onText(test, (found, wanted) => found.endsWith(wanted)),
  matches: (test) => onText(test, (found, pattern) => new RegExp(pattern).test(found)),
  is_empty(test) {
    const found = read(test.field);
    return isObject(found) ? Object.keys(found).length === 0 : (found ?? "") === "";
  },
  exists: (test) => read(test.field) !== undefined,
  all: (test) => some("conditions", test.conditions).every(holds),
  any: (test) => some("conditions", test.conditions).some(holds),
};

function holds(test) {
  const name = String(test?.op).replace(/^op_/, "");
  if (!Object.hasOwn(operators, name)) throw new TypeError(`\`op\` is ${show(test?.op)}, which is no operator`);
  return operators[name](test);
}
