// Decides for any table. It finds the atom of each field's value, and then the rows that those do not rule out.
// `atoms.rs` says what an atom is, and `lower/mod.rs` and `lower/tree.rs` what the lists hold.
import index from "index";

const [MISSING, NULL, EMPTY, OTHER, FALSE, TRUE] = [0, 1, 2, 4, 5, 6];
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
// Two decimals of up to this many characters are equal if their doubles are.
const SHORT = 15;

const integers = (list) => new Int32Array(list);
const [sets, admits, fails, tree, numbers] = [index.sets, index.admits, index.fails, index.tree, index.numbers].map(integers);
const [tagsOf, valueOf] = [index.tags, index.values].map(packed);
const isFirstHit = index.hit === "first";
const fields = index.fields.map(prepare);
const width = fields.length;

// A call's own state. Each starts from this.
const atoms = new Int32Array(width);
// Its atom, or -1 if a cell may fail on that. The tree knows only where cells hold, so it then takes both ways.
const ways = new Int32Array(width);
const found = [];
let before = numbers.length;

// One text and where each part ends, in place of many texts.
function packed(texts) {
  const whole = texts.join("");
  const ends = new Int32Array(texts.length + 1);
  for (let at = 0; at < texts.length; at++) ends[at + 1] = ends[at] + texts[at].length;
  return (at) => whole.slice(ends[at], ends[at + 1]);
}

function prepare({ name, keys, words, numbers, dates, texts, comparable: [from, to], wanted }) {
  const scale = (given) =>
    given && {
      pointAt: packed(given.points),
      doubles: new Float64Array(given.points),
      starts: integers(given.starts),
      hasLong: given.points.some((point) => point.length > SHORT),
    };
  return {
    name,
    keys,
    // Only such a key needs `member`, which costs far more.
    isInherited: keys.some((key) => key in []),
    words: new Map(words),
    hasWords: words.length > 2,
    numbers: scale(numbers),
    dates: scale(dates),
    texts: scale(texts),
    from,
    to,
    wanted,
  };
}

function read(value, { keys, isInherited }) {
  if (isInherited) return keys.reduce(member, value);
  for (let at = 0; at < keys.length; at++) {
    if (typeof value !== "object" || value === null) return undefined;
    value = value[keys[at]];
  }
  return value;
}

// `exact` is the value as a decimal, where its double may not be enough.
function onScale(scale, double, exact) {
  const { doubles, starts } = scale;
  let low = 0;
  let high = doubles.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const sign = double - doubles[middle] || (exact ? compare(exact, decimal(scale.pointAt(middle))) : 0);
    if (sign > 0) low = middle + 1;
    else if (sign < 0) high = middle;
    else return starts[2 * middle + 1];
  }
  return starts[2 * low];
}

function amongTexts({ doubles, pointAt, starts }, text) {
  let low = 0;
  let high = doubles.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const point = pointAt(middle);
    if (text === point) return starts[2 * middle + 1];
    if (text > point) low = middle + 1;
    else high = middle;
  }
  return starts[2 * low];
}

function atomOfText(field, text) {
  const word = field.words.get(text);
  if (word !== undefined) return word;
  const { numbers, dates } = field;
  if (PLAIN_DECIMAL.test(text)) return numbers ? onScale(numbers, +text, (numbers.hasLong || text.length > SHORT) && decimal(text)) : OTHER;
  // The palette takes `now` for the clock's time, which no table should depend on.
  const date = dates && text !== "now" && instant(text);
  return date ? onScale(dates, Number(`${date[0]}e${date[1]}`), date) : OTHER;
}

function atomOf(field, value) {
  if (typeof value === "number") {
    if (field.texts) return amongTexts(field.texts, String(value));
    const word = field.hasWords ? field.words.get(String(value)) : undefined;
    if (word !== undefined) return word;
    const { numbers } = field;
    return numbers && value - value === 0 ? onScale(numbers, value, numbers.hasLong && decimal(value)) : OTHER;
  }
  if (typeof value === "string") return field.texts ? amongTexts(field.texts, value) : atomOfText(field, value);
  if (typeof value === "boolean") return value ? TRUE : FALSE;
  // No cell tells an empty list or object from another.
  return value === undefined ? MISSING : value === null ? NULL : EMPTY;
}

function has(set, atom) {
  let low = set + 1;
  let high = sets[set];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sets[middle] <= atom) low = middle + 1;
    else high = middle;
  }
  return ((low - set) & 1) === 0;
}

function isAdmitted(row) {
  for (let field = 0, cell = row * width; field < width; field++, cell++) {
    const set = admits[cell];
    if (set !== 0 && !has(set, atoms[field])) return false;
  }
  return true;
}

function searchLeaf(leaf) {
  for (let at = leaf + 3, end = tree[leaf + 2]; at < end && tree[at] < before; at++) {
    if (!isAdmitted(tree[at])) continue;
    if (isFirstHit) found[0] = before = tree[at];
    else found.push(tree[at]);
  }
}

function search(node) {
  while (tree[node] < before) {
    const field = tree[node + 1];
    if (field < 0) return searchLeaf(node);
    const way = ways[field];
    const across = tree[node + 5];
    if (way < 0) search(tree[node + 3]);
    node = tree[way >= 0 && way < tree[node + 2] ? node + 3 : node + 4];
    if (across === 0) continue;
    // The child with the earlier row goes first, as what it finds may spare the other.
    const isSideFirst = tree[node] < tree[across];
    search(isSideFirst ? node : across);
    if (isSideFirst) node = across;
  }
}

// It never shows the value, which may be secret.
function refusal(scope, row) {
  const field = fields.find((_, at) => ways[at] < 0 && fails[row * width + at] !== 0 && has(fails[row * width + at], atoms[at]));
  if (!field) return;
  const value = read(scope, field);
  const kinds = { undefined: "missing", string: "other text", number: Number.isFinite(value) ? "a number" : "too large", boolean: "a boolean" };
  const kind = value === null ? "null" : (kinds[typeof value] ?? (Array.isArray(value) ? "a list" : "an object"));
  return `row ${numbers[row]} compares \`${field.name}\` as ${field.wanted}, but it is ${kind}`;
}

function value() {
  const values = found.map((row) => JSON.parse(valueOf(row)));
  return isFirstHit ? (values[0] ?? { tags: ["default"] }) : values;
}

export default function (_, data) {
  const scope = _exact().input;
  let mayFail = false;
  for (let at = 0; at < width; at++) {
    const field = fields[at];
    const atom = (atoms[at] = atomOf(field, read(scope, field)));
    const isComparable = atom >= field.from && atom < field.to;
    ways[at] = isComparable ? atom : -1;
    mayFail ||= !isComparable;
  }
  search(1);
  if (found.length > 1) found.splice(0, found.length, ...new Set(integers(found).sort()));
  for (let at = 0; mayFail && at < found.length; at++) {
    const why = refusal(scope, found[at]);
    if (why) throw new TypeError(why);
  }
  let tags = found.length === 1 ? JSON.parse(tagsOf(found[0])) : ["default"];
  if (found.length > 1) tags = [...new Set(found.flatMap((row) => JSON.parse(tagsOf(row))))];
  // The engine takes the list for tags, and its JSON for a value. The host asks for the rows to explain a call.
  tags.toJSON = data?.$rows === true ? () => found.map((row) => numbers[row]) : value;
  return tags;
}
