// Runs once, before the snapshot. Each maker takes locales and options, and gives a function or throws.
// `checkLocales` gives the tag of the locale that they choose.
(function (dates, numbers, collator, checkLocales) {
  "use strict";
  const define = (owner, members) => {
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(members))) {
      Object.defineProperty(owner, name, { ...member, enumerable: false });
    }
  };
  const call = Function.prototype.call;
  const timeOf = call.bind(Date.prototype.getTime);
  const normalize = call.bind(String.prototype.normalize);
  const made = Symbol();
  const bound = Symbol();

  // These can be called without `new`, and their main method without its object.
  function service(make, main, use, members) {
    function Service(locales, options) {
      const self = new.target ? this : Object.create(Service.prototype);
      self[made] = make(locales, options);
      return self;
    }
    define(Service.prototype, members);
    define(Service.prototype, {
      get [main]() {
        return (this[bound] ??= (first, second) => use(this[made], first, second));
      },
    });
    return Service;
  }

  const instant = (date) => (date === undefined ? Date.now() : +date);
  const digits = (number) => (typeof number === "bigint" ? `${number}` : Object.is(+number, -0) ? "-0" : `${+number}`);
  const compare = (order, left, right) => order(normalize(`${left}`, "NFD"), normalize(`${right}`, "NFD"));
  const Intl = {};
  define(Intl, {
    DateTimeFormat: service((locales, options) => dates(locales, options, "any"), "format", (own, date) => own("text", instant(date)), {
      formatToParts(date) {
        return this[made]("parts", instant(date));
      },
      resolvedOptions() {
        return this[made]("options", 0);
      },
    }),
    NumberFormat: service(numbers, "format", (own, number) => own(digits(number)), {}),
    Collator: service(collator, "compare", compare, {}),
    // Without it, Luxon would take every week to start on Monday.
    Locale: class {
      constructor(tag, options) {
        if (options !== undefined) throw new RangeError("the options of `Intl.Locale` are not available");
        this.baseName = checkLocales(tag);
        [this.language, this.region] = this.baseName.split("-");
        this[made] = `${tag}`.replace(/^.*?(?=-u-|$)/i, this.baseName);
      }
      get weekInfo() {
        return this.getWeekInfo();
      }
      getWeekInfo() {
        const [firstDay, minimalDays] = this.region === "GB" ? [1, 4] : [7, 1];
        return { firstDay, weekend: [6, 7], minimalDays };
      }
      toString() {
        return this[made];
      }
    },
  });
  define(globalThis, { Intl });

  function show(date, locales, options, parts) {
    const time = timeOf(date);
    return time === time ? dates(locales, options, parts)("text", time) : "Invalid Date";
  }
  define(Date.prototype, {
    toLocaleString(locales, options) {
      return show(this, locales, options, "all");
    },
    toLocaleDateString(locales, options) {
      return show(this, locales, options, "date");
    },
    toLocaleTimeString(locales, options) {
      return show(this, locales, options, "time");
    },
  });
  for (const { prototype } of [Number, BigInt]) {
    define(prototype, {
      toLocaleString(locales, options) {
        return numbers(locales, options)(digits(prototype.valueOf.call(this)));
      },
    });
  }
  for (const { prototype } of [Array, Object.getPrototypeOf(Int8Array)]) {
    define(prototype, {
      toLocaleString(locales, options) {
        checkLocales(locales);
        return Array.from(this, (item) => item?.toLocaleString(locales, options)).join();
      },
    });
  }
  const { concat, toLowerCase, toUpperCase } = String.prototype;
  let plainOrder;
  define(String.prototype, {
    localeCompare(other, locales, options) {
      const isPlain = locales === undefined && options === undefined;
      const order = isPlain ? (plainOrder ??= collator(locales, options)) : collator(locales, options);
      return compare(order, concat.call(this), other);
    },
    toLocaleLowerCase(locales) {
      checkLocales(locales);
      return toLowerCase.call(this);
    },
    toLocaleUpperCase(locales) {
      checkLocales(locales);
      return toUpperCase.call(this);
    },
  });
});
