// Numbers as text, and elements whose text can never become markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, lo, hi) => Math.min(Math.max(value, lo), hi);

// element('p.soft', 'text', child ...). Children that are null, false or '' are left out.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function clickable(made, action) {
  made.addEventListener('click', action);
  return made;
}

// For text that may be cut short. Its tooltip has all of it.
const titled = (kind, text) => Object.assign(element(kind, text), {title: text});

const swatch = (colour) => styled(element('span.swatch'), {background: colour});

function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(!unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

const TIME_UNITS = ['ns', '\u00b5s', 'ms', 's'];
const timeWords = (nanoseconds) => scaled(nanoseconds, 1000, TIME_UNITS);
const secondsWords = (seconds) => timeWords(seconds * 1e9);
const sizeWords = (bytes) => scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const countWords = (count) => count.toLocaleString('en-US');
const counted = (count, one, several) => `${countWords(count)} ${count === 1 ? one : several}`;

function rateWords(bytes, nanoseconds) {
  if (!(bytes > 0 && nanoseconds > 0)) return '\u2013';
  return scaled(1e9 * bytes / nanoseconds, 1000, ['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s']);
}

function shareWords(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.5 ? '<1%' : `${Math.round(percent)}%`;
}

// Formats a time of the run, with enough digits to distinguish it from a time one `step` away.
// The unit is the one that suits `size`.
function momentWords(time, step, size = time) {
  const unit = clamp(Math.floor(Math.log10(Math.max(Math.abs(size), step, 1)) / 3), 0, 3);
  const digits = clamp(Math.ceil(3 * unit - Math.log10(step) - 1e-9), 0, 9);
  return time ? `${(time / 1000 ** unit).toFixed(digits)} ${TIME_UNITS[unit]}` : '0';
}

// Formats a time near an interval in the way that the findings format the interval's ends.
const momentNear = (time, {start, end}) => momentWords(time, Math.max((end - start) / 100, 1), end);

// Returns the text as nodes in which no line can break between a number and its unit.
function unbroken(text) {
  return text.split(/(\d[\d.,]* (?:[n\u00b5m]?s|[KMGT]iB|[kMGT]?B\/s|B)\b)/)
      .map((part, k) => k % 2 ? element('span.amount', part) : part);
}

// Cuts a name to the length that a sentence can carry.
function brief(name) {
  const characters = name.length > 48 ? [...name] : [];
  return characters.length > 48 ? `${characters.slice(0, 47).join('')}\u2026` : name;
}

// On one line, with control characters spelt out.
function visible(name) {
  const short = {'\n': '\\n', '\t': '\\t', '\r': '\\r'};
  return name.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
      (one) => short[one] ?? `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

// How many of the sorted numbers are at most `value`.
function countUpTo(sorted, value, lo = 0) {
  for (let hi = sorted.length; lo < hi;) {
    const middle = (lo + hi) >> 1;
    if (sorted[middle] <= value) lo = middle + 1;
    else hi = middle;
  }
  return lo;
}
