// The top of the page: totals, findings, kernels, and changes since a baseline.

/** Long lists start short, so that a large report opens at once. */
const firstShown = 100;

const countWith = (items, field, value) => items.filter((item) => item[field] === value).length;

function gatherKernels() {
  const kernels = new Map();
  const named = (name) => {
    if (!kernels.has(name))
      kernels.set(name, { name, launched: 0, remarks: [], accesses: [], findings: [], listings: [] });
    return kernels.get(name);
  };
  for (const { name, launches, remarks, control_flow } of report.kernels) {
    const kernel = named(name);
    kernel.launched += launches.total;
    kernel.remarks.push(...remarks);
    kernel.control_flow ??= control_flow;
  }
  for (const access of report.accesses) named(access.kernel).accesses.push(access);
  for (const finding of report.findings) named(finding.kernel).findings.push(finding);
  for (const range of report.listings) named(range[0]).listings.push(range);
  for (const kernel of kernels.values()) kernel.traffic = trafficOf(kernel.accesses);
  return kernels;
}

const kernelsByName = gatherKernels();
const kernels = byRank([...kernelsByName.values()], ({ findings, traffic }) =>
  [countWith(findings, "severity", "error"), traffic.wasted, findings.length, traffic.cost]);
const stage = html("div");

function openKernel(kernel, place) {
  for (const other of kernels) other.row?.classList.toggle("chosen", other === kernel);
  stage.replaceChildren(kernelView(kernel, place));
}

const linkTo = (kernel, text, place) =>
  html("button.link", { title: text, onclick() { openKernel(kernel, place); stage.scrollIntoView(); } }, text);

/** Fills `parent` with the first items, and a button for the rest. */
function showSome(parent, items, draw, wrap = (button) => button) {
  const rest = wrap(html("button.link", {
    onclick() {
      rest.remove();
      fill(parent, {}, items.slice(firstShown).map(draw));
    },
  }, `Show all ${plain(items.length)}`));
  return fill(parent, {}, [items.slice(0, firstShown).map(draw), items.length > firstShown && rest]);
}

const verdictBar = (accesses) =>
  bar("span.bar.track", verdicts.map((verdict) =>
    [verdict, countWith(accesses, "bounds", verdict) / (accesses.length || 1)]));

function tiles() {
  const { findings, accesses, launches } = report;
  const errors = countWith(findings, "severity", "error");
  const tile = (title, look, headline, ...more) =>
    card(title, html(look, {}, headline), html("small", {}, more));
  const trafficTile = (space) => {
    const measured = accesses.filter((access) => access.space === space && access.traffic?.measured);
    const { cost, wasted } = trafficOf(measured);
    return cost && tile(`${space} memory`, wasted * 2 >= cost ? "strong.warning" : "strong",
      `${percent(wasted, cost)} wasted`, `of ${counted(cost, unitOf({ space }))}`);
  };
  return html("div.tiles", {},
    tile("Findings", errors ? "strong.error" : "strong.proved", errors ? counted(errors, "error") : "No errors",
      counted(findings.length - errors, "warning"), report.suppressed && `, ${report.suppressed} suppressed`),
    tile("Bounds", "strong", `${countWith(accesses, "bounds", "proved")} of ${accesses.length} proved`,
      verdicts.slice(1).map((verdict) => `${countWith(accesses, "bounds", verdict)} ${verdictName(verdict)}`).join(", ")),
    launches.total && tile("Launches", "strong", `${compact(launches.proved)} of ${compact(launches.total)} proved`,
      `${compact(launches.residual + launches.checked)} checked, ${compact(launches.unchecked)} unchecked`),
    trafficTile("global"), trafficTile("shared"));
}

function findingEntry(finding) {
  const { severity, kind, message, kernel, thread, count, notes } = finding;
  const text = sourceLine(finding);
  return html("div.finding", {},
    html("p", {}, linkTo(kernelsByName.get(kernel), placeOf(finding) || kernel || "host code", finding),
      html(`span.chip.${severity}`, {}, `${severity}: ${kind}`), " ", message),
    severity === "error" && text && html("pre", {}, text.trim()),
    html("p.faint", {}, [kernel && `in kernel ${kernel}`, thread, count > 1 && `${plain(count)} times`].filter(Boolean).join(", ")),
    notes.map((note) => html("p.faint", {}, note.file && `${placeOf(note)}: `, note.message)));
}

function findingsCard() {
  const findings = byRank(report.findings, ({ severity }) => [severity === "error" ? 1 : 0]);
  return findings.length && card("Findings", showSome(html("div.scroll"), findings, findingEntry));
}

function kernelsCard() {
  const most = largest(kernels.map(({ traffic }) => traffic.cost));
  const ran = report.launches.total > 0;
  const kernelRow = (kernel) => {
    const { name, findings, accesses, traffic, launched } = kernel;
    return (kernel.row ??= row(linkTo(kernel, name || "Host code"), ran && compact(launched),
      ["error", "warning"].map((severity) => {
        const count = countWith(findings, "severity", severity);
        return count && html(`span.chip.${severity}`, { title: counted(count, severity) }, plain(count));
      }),
      verdictBar(accesses), heatBar(traffic, most), traffic.cost && percent(traffic.wasted, traffic.cost)));
  };
  const body = html("tbody");
  const list = (wanted) => {
    body.replaceChildren();
    showSome(body, kernels.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase())), kernelRow, row);
  };
  list("");
  return kernels.length && card(counted(kernels.filter(({ name }) => name).length, "kernel"),
    kernels.length > 8 && html("input", {
      type: "search", placeholder: "Filter", "aria-label": "Filter kernels", oninput: (event) => list(event.target.value),
    }),
    table(["kernel", ran && "launches", "findings", "bounds", "traffic", "wasted"], body));
}

function changesCard() {
  if (!report.changes) return null;
  const changed = report.changes.filter(({ before, after }) => before.cost !== after.cost || before.ideal !== after.ideal);
  const side = ({ cost, ideal }, change) =>
    cost ? `${counted(cost, unitOf(change))}, ${plain(cost / ideal)}x ideal` : "none";
  return card("Against the baseline", !changed.length ? "No change." :
    table(["kernel", "access", "line", "before", "after", ""], showSome(html("tbody"), changed, (change) =>
      row(change.kernel, `${change.operation} ${change.buffer}`, placeOf(change), side(change.before, change),
        side(change.after, change), change.regressed && html("span.chip.error", {}, "regression")), row)));
}

fill(document.body, {}, [
  html("header", {}, html("h1", {}, "Kernproof report"),
    html("span.faint", {}, [report.device && `Ran on ${report.device}`, `Checks: ${report.checks.join(", ") || "none"}`]
      .filter(Boolean).join(" · "))),
  tiles(),
  report.notices.length && card("Notes", report.notices.map((notice) => html("p", {}, notice))),
  html("div.columns.even", {}, findingsCard(), kernelsCard()),
  changesCard(),
  stage,
]);
if (kernels.length) openKernel(kernels[0]);
