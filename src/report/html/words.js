// Numbers and places in words, and the one way in which anything gets into the page: as text.

/** @typedef {{file: ?string, line: ?number, function: ?string, module: ?string, offset: ?number}} Site */
/** @typedef {Record<string, {newer: boolean, lines: Record<number, string>}>} Sources */

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {() => void} action @returns {HTMLElement} */
function button(label, action) {
  const made = element("button", "", label);
  made.addEventListener("click", action);
  return made;
}

/** @param {number} ns @returns {string} */
function duration(ns) {
  const size = Math.abs(ns);
  if (size < 1e3) return `${Math.round(ns)} ns`;
  if (size < 999.95e3) return `${(ns / 1e3).toFixed(1)} µs`;
  return size < 999.95e6 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e9).toFixed(2)} s`;
}

/** @param {number} bytes @returns {string} */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${bytes} B`;
}

/** @param {number} number @returns {string} */
function count(number) {
  return number.toLocaleString("en-US");
}

/** @param {string} text @param {number} length @returns {string} */
function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** @param {Site} site @returns {string} */
function place(site) {
  const base = (/** @type {string} */ path) => path.slice(path.lastIndexOf("/") + 1);
  if (site.file) return `${base(site.file)}:${site.line}`;
  if (!site.module) return "an unknown place";
  return `${site.function ? `${site.function} in ` : ""}${base(site.module)}+0x${(site.offset ?? 0).toString(16)}`;
}

/**
 * The lines around a site, or nothing if the report does not hold them.
 * @param {Sources} sources
 * @param {Site} site
 * @param {number} context
 * @returns {HTMLElement[]}
 */
function excerpt(sources, site, context) {
  const source = site.file && Object.hasOwn(sources, site.file) ? sources[site.file] : null;
  if (!source || !site.line || !(site.line in source.lines)) return [];
  const lines = element("pre", "excerpt");
  const first = site.line - context;
  const numbers = Array.from({ length: 2 * context + 1 }, (_, at) => first + at).filter((at) => at in source.lines);
  const indent = Math.min(...numbers.map((number) => source.lines[number].search(/\S/)).filter((at) => at >= 0));
  for (const number of numbers) {
    const text = `${String(number).padStart(5)}  ${source.lines[number].slice(indent)}`;
    lines.append(element(number === site.line ? "mark" : "span", "", text));
  }
  if (!source.newer) return [lines];
  return [lines, element("div", "faint", "This file is newer than the program, so its lines may have moved.")];
}
