// One kernel: its source, the chosen access, its buffers and its control flow.

const lineKey = ({ file, line }) => `${line}:${file}`;

function accessDetails(access) {
  const { traffic } = access;
  const fact = (value, name) => html("div", {}, html("strong", {}, value), html("small", {}, name));
  const mean = (total) => plain(total / traffic.requests);
  return card("Access",
    html("p", {}, html("strong", {}, `${access.space} ${access.operation}: `, html("code", {}, access.buffer)),
      html("small", {}, ` ${placeOf(access)}`, access.called_from?.map((call) => `, called from ${placeOf(call)}`))),
    html("p", {}, "Bounds: ", html(`strong.${access.bounds}`, {}, verdictName(access.bounds)),
      access.bounds !== "proved" && access.reason && ` (${access.reason})`),
    traffic?.requests && [
      html("div.facts", {},
        fact(mean(traffic.cost), `${unitOf(access)}s a request`), fact(mean(traffic.ideal), "ideal"),
        fact(mean(traffic.lanes), "active lanes"),
        "stride" in traffic && fact(plain(traffic.stride), "byte stride"),
        traffic.measured && fact(compact(traffic.requests), traffic.sampled ? "requests (est.)" : "requests")),
      traffic.approximate && html("p.warning", {}, `Approximate: ${traffic.approximate}`),
      traffic.remedy && html("p.remedy", {}, html("strong", {}, "Remedy: "), traffic.remedy),
      requestPicture(access),
    ]);
}

/** The kernel's lines, and then what has no line to stand on. */
function listing(kernel, chipOf) {
  const accessesAt = Map.groupBy(kernel.accesses, lineKey);
  const findingsAt = Map.groupBy(kernel.findings, lineKey);
  const most = largest([...accessesAt.values()].map((accesses) => trafficOf(accesses).cost));
  const line = (place, text) => {
    const accesses = accessesAt.get(lineKey(place)) ?? [];
    accessesAt.delete(lineKey(place));
    return [
      html("div.line", {}, heatBar(trafficOf(accesses), most), html("span.number", {}, `${place.line || ""}`),
        html("span.text", {}, text), html("span.chips", {}, accesses.map((access) => [chipOf(access), " "]))),
      findingsAt.get(lineKey(place))?.map(({ severity, message }) => html(`div.inline.${severity}`, {}, message)),
    ];
  };
  const block = (title, lines) => [html("p.faint", {}, title), html("div.listing", {}, lines)];

  const blocks = kernel.listings.map(([, file, first, last]) =>
    block(fileName(file), Array.from({ length: last - first + 1 }, (_, i) => ({ file, line: first + i }))
      .map((place) => line(place, sourceLine(place)))));
  for (const [file, places] of Map.groupBy([...accessesAt.values()].map(([first]) => first), ({ file }) => file))
    blocks.push(block(file ? `${fileName(file)} (source not available)` : "No source lines are known",
      places.map((place) => line(place, ""))));
  return blocks;
}

function controlFlow(kernel) {
  if (!kernel.control_flow)
    return kernel.name && card("Control flow", html("p.faint", {},
      "This report has no drawing of it. ", html("code", {}, "kernproof cfg"), " makes one from the source, with Graphviz."));
  // As an image, a drawing can run no script and load nothing.
  const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(kernel.control_flow)}`;
  return card(report.device ? "Control flow, as known at compile time" : "Control flow",
    html("div.graph", {}, html("img", { src, alt: `control flow of ${kernel.name}` })));
}

/** Opens at the access on the line of `place`, or else at the worst one. */
function kernelView(kernel, place) {
  const details = html("div");
  const chips = new Map();
  const choose = (chosen) => {
    for (const [access, chip] of chips) {
      chip.setAttribute("aria-pressed", access === chosen);
      chip.closest(".line").classList.remove("chosen");
    }
    chips.get(chosen).closest(".line").classList.add("chosen");
    details.replaceChildren(accessDetails(chosen));
  };
  const chipOf = (access) => {
    const chip = html(`button.chip.${access.bounds}`, { onclick: () => choose(access) },
      `${access.operation} ${access.buffer} · ${verdictName(access.bounds)}`);
    chips.set(access, chip);
    return chip;
  };

  const touched = Map.groupBy(kernel.accesses.filter((access) => access.touched),
    ({ operation, buffer }) => `${operation} ${buffer}`);
  const view = html("div", {},
    html("h2", {}, kernel.name || "Host code"),
    kernel.remarks.map((remark) => html("p", {}, remark)),
    html("div.columns", {},
      html("div", {}, card("Source", listing(kernel, chipOf)), controlFlow(kernel)),
      html("div", {}, html("div.sticky", {}, details,
        touched.size && card("Buffers touched",
          table(["buffer", "by", "span", "", "elements"], [...touched.values()].map(bufferRow)))))));

  const rank = (access) => [
    place && lineKey(access) === lineKey(place) ? 1 : 0, access.bounds === "violated" ? 1 : 0,
    trafficOf([access]).wasted, trafficOf([access]).cost,
  ];
  if (kernel.accesses.length) choose(byRank(kernel.accesses, rank)[0]);
  return view;
}

/** Highest first, by the first of their ranks that differs. */
function byRank(items, rankOf) {
  return items.map((item) => [item, rankOf(item)])
    .sort(([, a], [, b]) => b.map((value, i) => value - a[i]).find(Boolean) ?? 0)
    .map(([item]) => item);
}
