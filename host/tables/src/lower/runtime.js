// Decides for any table. It finds the atom of each field's value, and then the rows that those do not rule out.
// `atoms.rs` says what an atom is, and `lower/mod.rs` and `lower/tree.rs` what the lists hold.
import index from "index";

const [MISSING, NULL, EMPTY, OTHER, FALSE, TRUE] = [0, 1, 2, 4, 5, 6];
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
// Two decimals of up to this many characters are equal if their doubles are.
const SHORT = 15;
// Up to this many lists of tags are kept ready. More would lie on many pages, each of which the host must restore.
const FEW_LISTS = 256;

const integers = (list) => new Int32Array(list);
const [sets, admits, fails, tree, numbers, lists] = ["sets", "admits", "fails", "tree", "numbers", "lists"].map(
  (name) => integers(index[name]),
);
const [tagsAt, valueAt] = [index.tags, index.values].map(packed);
const ready = index.tags.length <= FEW_LISTS && index.tags.map((json) => answer(JSON.parse(json)));
const noRow = answer(["default"]);
const isFirstHit = index.hit === "first";
const fields = index.fields.map(prepare);
const width = fields.length;

// A call's own state. Each starts from this.
const atoms = new Array(width).fill(MISSING);
// Whether a number may have had digits that its double lost, and that would matter.
let isInDoubt = false;
// Whether a field has an atom that some cell cannot compare.
let mayFail = false;
let found = [];
// Only rows before this one still matter.
let before = numbers.length;
let settings;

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
  const field = {
    name,
    words: new Map(words),
    numbers: scale(numbers),
    dates: scale(dates),
    texts: scale(texts),
    from,
    to,
    wanted,
  };
  return { ...field, read: reader(keys), place: placer(field) };
}

// `member` costs far more than `?.`, and is needed only for a key that a list, a text or a number could have.
function reader(keys) {
  const [first, second] = keys;
  const isPlain = (key) => !PLAIN_DECIMAL.test(key) && ![[], "", 0].some((value) => key in Object(value));
  if (keys.length > 2 || !keys.every(isPlain)) return (scope) => keys.reduce(member, scope);
  return keys.length === 1 ? (scope) => scope?.[first] : (scope) => scope?.[first]?.[second];
}

// As `atomOf`, but quicker for what the field most likely holds.
function placer(field) {
  const { words, numbers } = field;
  // Every axis has the words `true` and `false`.
  if (!numbers || numbers.hasLong || words.size > 2) return (value) => words.get(value) ?? atomOf(field, value);
  const { doubles, starts } = numbers;
  const count = doubles.length;
  return (value) => {
    // Infinity less itself is NaN.
    if (typeof value !== "number" || value - value !== 0) return atomOf(field, value);
    let low = 0;
    let high = count;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (value > doubles[middle]) low = middle + 1;
      else high = middle;
    }
    if (value !== doubles[low]) return starts[2 * low];
    isInDoubt = true;
    return starts[2 * low + 1];
  };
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
  if (PLAIN_DECIMAL.test(text)) {
    return numbers ? onScale(numbers, +text, (numbers.hasLong || text.length > SHORT) && decimal(text)) : OTHER;
  }
  // The palette takes `now` for the clock's time, which no table should depend on.
  const date = dates && text !== "now" && instant(text);
  return date ? onScale(dates, Number(`${date[0]}e${date[1]}`), date) : OTHER;
}

function atomOf(field, value) {
  if (typeof value === "number") {
    isInDoubt = true;
    if (field.texts) return amongTexts(field.texts, String(value));
    const word = field.words.get(String(value));
    if (word !== undefined) return word;
    const { numbers } = field;
    return numbers && Number.isFinite(value) ? onScale(numbers, value, numbers.hasLong && decimal(value)) : OTHER;
  }
  if (typeof value === "string") return field.texts ? amongTexts(field.texts, value) : atomOfText(field, value);
  if (typeof value === "boolean") return value ? TRUE : FALSE;
  // No cell tells an empty list or object from another.
  return value === undefined ? MISSING : value === null ? NULL : EMPTY;
}

function placeAll(scope) {
  mayFail = false;
  for (let at = 0; at < width; at++) {
    const field = fields[at];
    const atom = field.place(field.read(scope));
    atoms[at] = atom;
    if (atom < field.from || atom >= field.to) mayFail = true;
  }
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
  const end = tree[leaf + 2];
  for (let piece = leaf + 3, next; piece < end && tree[piece] < before; piece = next) {
    next = tree[piece + 1];
    let test = mayFail ? next : piece + 3;
    for (; test < next; test += 3) {
      const atom = atoms[tree[test]];
      if (atom < tree[test + 1] || atom >= tree[test + 2]) break;
    }
    const row = tree[piece];
    if (test < next || ((mayFail || tree[piece + 2] !== 0) && !isAdmitted(row))) continue;
    if (isFirstHit) {
      found = [row];
      before = row;
    } else found.push(row);
  }
}

function search(node) {
  while (tree[node] < before) {
    const field = tree[node + 1];
    if (field < 0) return searchLeaf(node);
    const across = tree[node + 5];
    // The tree knows where cells hold, but not where they fail.
    if (mayFail && (atoms[field] < fields[field].from || atoms[field] >= fields[field].to)) {
      search(tree[node + 3]);
      node = tree[node + 4];
    } else node = tree[atoms[field] < tree[node + 2] ? node + 3 : node + 4];
    if (across === 0) continue;
    // The child with the earlier row goes first, as what it finds may spare the other.
    if (tree[node] < tree[across]) {
      search(node);
      node = across;
    } else search(across);
  }
}

// It never shows the value, which may be secret.
function refusal(scope, row) {
  const field = fields.find((_, at) => fails[row * width + at] !== 0 && has(fails[row * width + at], atoms[at]));
  if (!field) return;
  const value = field.read(scope);
  const kinds = {
    undefined: "missing",
    string: "other text",
    number: Number.isFinite(value) ? "a number" : "too large",
    boolean: "a boolean",
  };
  const kind = value === null ? "null" : (kinds[typeof value] ?? (Array.isArray(value) ? "a list" : "an object"));
  return `row ${numbers[row]} compares \`${field.name}\` as ${field.wanted}, but it is ${kind}`;
}

// The engine takes the list for tags, and its JSON for a value. The host asks for the rows to explain a call.
function answer(tags) {
  tags.toJSON = () => {
    if (settings?.$rows === true) return found.map((row) => numbers[row]);
    const values = found.map((row) => JSON.parse(valueAt(row)));
    return isFirstHit ? (values[0] ?? { tags: ["default"] }) : values;
  };
  return tags;
}

function tagsOf(row) {
  return ready ? ready[lists[row]] : answer(JSON.parse(tagsAt(lists[row])));
}

export default function (scope, data) {
  settings = data;
  placeAll(scope);
  const exact = isInDoubt ? _exact().input : scope;
  if (exact !== scope) placeAll(exact);
  search(1);
  if (found.length > 1) found = [...new Set(integers(found).sort())];
  for (let at = 0; mayFail && at < found.length; at++) {
    const why = refusal(scope, found[at]);
    if (why) throw new TypeError(why);
  }
  if (found.length > 1) return answer([...new Set(found.flatMap(tagsOf))]);
  return found.length === 1 ? tagsOf(found[0]) : noRow;
}
