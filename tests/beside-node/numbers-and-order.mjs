export function scope({ below, pick }) {
  const maybe = (choices) => (below(3) ? undefined : pick(choices));
  const word = () => Array.from({ length: below(4) }, () => pick([..."aaAbeEosSz 0019-_.éèÉêñçüöåøØłßæœ"])).join("");
  const stem = word();
  return {
    number: pick([
      below(2000) / 1000,
      below(1e9) / 2000,
      -below(9) / 1e4,
      999.9995,
      1.005,
      1e21,
      1e-7,
      "NaN",
      "-Infinity",
    ]),
    format: {
      style: maybe(["percent", "decimal"]),
      useGrouping: maybe([true, false]),
      minimumIntegerDigits: maybe([1, 2, 5]),
      minimumFractionDigits: maybe([0, 2, 4]),
      maximumFractionDigits: maybe([0, 2, 8]),
      signDisplay: maybe(["always", "never", "exceptZero", "negative"]),
    },
    words: [stem + word(), pick([stem, stem.toUpperCase(), stem.normalize("NFD").replace(/\p{M}/gu, "")]) + word()],
    order: {
      numeric: maybe([true]),
      sensitivity: maybe(["base", "accent", "case"]),
      caseFirst: maybe(["upper", "lower"]),
    },
  };
}

export default function ({ number, format, words: [left, right], order }) {
  const show = (value) => {
    try {
      return [value.toLocaleString("en-GB", format), new Intl.NumberFormat("en", format).format(value)];
    } catch (error) {
      return error.name;
    }
  };
  return [
    show(Number(number)),
    show(12345678901234567890n),
    [Number(number), null, new Date(0)].toLocaleString("en-US"),
    left.localeCompare(right, "en"),
    left.localeCompare(right, "en-GB", order),
    new Intl.Collator("en", order).compare(right, left),
  ];
}
