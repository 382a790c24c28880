// Elements and figures. Strings only ever become text nodes and attribute values, so a user's text stays text.
"use strict";

const SVG_TAGS = new Set(["svg", "polyline"]);

/** `h("td.number", {title: "..."}, ...children)`. The attributes are optional, and false children are left out. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...rest.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** Make `old` like `fresh` in place, so that selections, tooltips, scrolling and open details outlive an update. */
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const before = [...old.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((child, index) => (index < before.length ? patch(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

/** A heading that starts with ">" marks a column of numbers. */
function table(headings, rows) {
  const cell = (tag, index) => (headings[index].startsWith(">") ? `${tag}.number` : tag);
  const head = h("tr", headings.map((heading, index) => h(cell("th", index), heading.replace(">", ""))));
  const body = rows.map((row) => h("tr", row.map((value, index) => h(cell("td", index), value))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

const sum = (items, pick) => items.reduce((total, item) => total + pick(item), 0);
const most = (items, pick) => items.reduce((top, item) => Math.max(top, pick(item)), 0);
const share = (part, whole = 1) => `${whole ? ((100 * part) / whole).toFixed(3) : 0}%`;
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const WHOLE = new Intl.NumberFormat("en-US");
const FRACTIONAL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });
const number = (value) => (Number.isInteger(Number(value)) ? WHOLE : FRACTIONAL).format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  while (bytes >= 999.5 && units.length > 1) {
    bytes /= 1000;
    units.shift();
  }
  return `${bytes.toFixed(bytes < 99.95 && units[0] !== "B" ? 1 : 0)} ${units[0]}`;
}

function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  const padded = (value) => String(value % 60).padStart(2, "0");
  return minutes < 60
    ? `${minutes} min ${padded(Math.round(seconds))} s`
    : `${Math.floor(minutes / 60)} h ${padded(minutes)} min`;
}
