const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

// Rounding down keeps 100% for when nothing at all is missing.
export const percent = formatter({ style: "percent", maximumFractionDigits: 1, roundingMode: "floor" });

// share is a percentage that is 0% only when there are none.
export const share = (part, whole) => (part > 0 && part < whole / 1000 ? "<0.1%" : percent(Math.min(part / whole, 1)));

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(n || 1) / 3), 4);
  return `${Number((n / 1000 ** power).toPrecision(3))}\u00a0${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export const rate = (perSecond) => (perSecond > 0 && perSecond < 10 ? perSecond.toFixed(1) : count(perSecond));

export const plural = (n, noun) => `${count(n)}\u00a0${noun}${n === 1 ? "" : "s"}`;

export function age(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= 2 * size) return Math.floor(seconds / size) + unit;
  }
  return Math.floor(seconds) + "s";
}

// dateOf and timeOfDay take a time in RFC 3339 and UTC.
export const dateOf = (time) => time.slice(0, 10);
export const timeOfDay = (time) => time.slice(11, 19);

export const localTime = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" }).format;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
