const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

// Rounding down keeps 100% for when nothing at all is missing.
export const percent = formatter({ style: "percent", maximumFractionDigits: 1, roundingMode: "floor" });

export const rate = (perSecond) => (perSecond > 0 && perSecond < 10 ? perSecond.toFixed(1) : count(perSecond));

export const plural = (n, noun) => `${count(n)}\u00a0${noun}${n === 1 ? "" : "s"}`;

export function age(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= 2 * size) return Math.floor(seconds / size) + unit;
  }
  return Math.floor(seconds) + "s";
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
