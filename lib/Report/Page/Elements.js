// Small builders. Strings become text nodes here, and nowhere become markup.

const report = JSON.parse(document.getElementById("report").textContent);
const sources = new Map(report.sources.map((source) => [source.file, source]));

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** An element for "tag.class.class". Children that are falsy are left out. */
function html(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return fill(node, properties, children);
}

function svg(tag, properties = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(node, properties, children);
}

const card = (title, ...children) =>
  html("section.card", {}, html("h3", {}, title), children);

const table = (titles, rows) =>
  html("div.scroll", {}, html("table", {},
    html("tr", {}, titles.map((title) => html("th", {}, title))), rows));

const row = (...cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)));

/** Parts are [class, share of the whole], from the left. */
const bar = (selector, parts) =>
  html(selector, {}, parts.map(([look, share]) =>
    html(`span.${look}`, { style: `width:${100 * share}%` })));

/** Needed and wasted traffic, against the most that any such bar shows. */
const heatBar = ({ cost, wasted }, most) =>
  bar("span.bar", cost ? [["checked", (cost - wasted) / most], ["warning", wasted / most]] : []);

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const plainFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const plain = (value) => plainFormat.format(value);
const compact = (value) => (value < 10000 ? plain(value) : compactFormat.format(value));
const percent = (part, whole) => `${Math.round((100 * part) / (whole || 1))}%`;
const counted = (count, noun) =>
  `${compact(count)} ${noun}${count === 1 ? "" : /(ss|ch)$/.test(noun) ? "es" : "s"}`;
const unitOf = (access) => (access.space === "shared" ? "wavefront" : "sector");

const fileName = (file) => sources.get(file)?.name ?? file;
const placeOf = ({ file, line, column }) =>
  [fileName(file), line, line && column].filter(Boolean).join(":");
const sourceLine = ({ file, line }) => sources.get(file)?.lines[line];

const verdicts = ["proved", "checked", "unchecked", "violated"];
/** Without a run, nothing has been checked yet. */
const verdictName = (verdict) =>
  verdict === "checked" && !report.device && !report.launches.total ? "left to run time" : verdict;

/** A prediction has no totals, so there each access weighs as one request. */
function trafficOf(accesses) {
  const sum = { cost: 0, wasted: 0 };
  for (const { traffic } of accesses) {
    if (!traffic?.requests) continue;
    const scale = traffic.measured ? 1 : 1 / traffic.requests;
    sum.cost += traffic.cost * scale;
    sum.wasted += traffic.wasted * scale;
  }
  return sum;
}

const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
