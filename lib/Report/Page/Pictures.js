// One request of a warp: its 32 lanes above, and where they land below.

const laneStep = 16;
const pictureWidth = 32 * laneStep;
const landingTop = 96;

function lanesOf(traffic) {
  return traffic.example.split(" ")
    .flatMap((word, lane) => (word === "-" ? [] : [{ lane, address: BigInt(word) }]));
}

const box = (look, x, y, width, height) =>
  svg("rect", { class: look, x, y, width, height, rx: 1.5 });
const label = (x, y, text, anchor = "start") => svg("text", { x, y, "text-anchor": anchor }, text);

/** Each landing is a lane, its look, a tip, and the box that it fills. */
function picture(description, height, ground, landings) {
  const lanes = Array.from({ length: 32 }, (_, lane) => box("cell", lane * laneStep + 1, 16, 14, 12));
  return svg("svg", { viewBox: `0 0 ${pictureWidth} ${height}`, role: "img", "aria-label": description },
    label(1, 10, "lane 0"), label(pictureWidth - 1, 10, "lane 31", "end"), lanes, ground,
    landings.map(({ lane, look, tip, x, y, width, height }) =>
      svg("g", { class: look }, svg("title", {}, `lane ${lane}: ${tip}`),
        box("used", lane * laneStep + 1, 16, 14, 12),
        svg("line", { x1: (lane + 0.5) * laneStep, y1: 28, x2: x + width / 2, y2: landingTop }),
        box("used", x, y, width, height))));
}

function sectorPicture(access, look) {
  const lanes = lanesOf(access.traffic);
  const sectors = [...new Set(lanes.map(({ address }) => address / 32n))].sort((a, b) => Number(a - b));
  const step = pictureWidth / Math.max(sectors.length, 4);
  const width = step - 4;
  const ground = sectors.map((sector, i) => [
    box("cell", i * step + 2, landingTop, width, 22),
    i > 0 && sector !== sectors[i - 1] + 1n && label(i * step, landingTop + 31, "…", "middle"),
  ]);
  const landings = lanes.map(({ lane, address }) => ({
    lane, look, tip: `byte ${address - sectors[0] * 32n}`,
    x: sectors.indexOf(address / 32n) * step + 2 + (Number(address % 32n) / 32) * width,
    y: landingTop, width: Math.max((access.traffic.lane_bytes / 32) * width - 0.5, 1), height: 22,
  }));
  const legend = "32-byte sectors; grey bytes are moved but not used";
  return picture("lanes falling onto sectors", landingTop + 48,
    [ground, label(1, landingTop + 45, legend)], landings);
}

function bankPicture(access) {
  const wordBytes = Math.max(access.traffic.lane_bytes, 4);
  const groups = Map.groupBy(lanesOf(access.traffic), ({ lane }) => Math.floor(lane / access.picture.group));
  const step = Math.min(14, 160 / access.picture.cost);
  const landings = [];
  let wavefronts = 0;
  for (const lanes of groups.values()) {
    const queues = new Map();
    for (const { lane, address } of lanes) {
      const word = address / BigInt(wordBytes);
      const bank = Number((word * BigInt(wordBytes)) % 128n) / 4;
      const queue = queues.get(bank) ?? [];
      if (!queue.includes(word)) queues.set(bank, [...queue, word]);
      const turn = queues.get(bank).indexOf(word);
      landings.push({
        lane, look: turn ? "warning" : "checked", tip: `bank ${bank}, wavefront ${wavefronts + turn + 1}`,
        x: bank * laneStep + 1, y: landingTop + (wavefronts + turn) * step,
        width: (wordBytes / 4) * laneStep - 2, height: step - 1,
      });
    }
    wavefronts += largest([...queues.values()].map((queue) => queue.length));
  }
  const depth = wavefronts * step;
  const banks = Array.from({ length: 32 }, (_, bank) => box("cell", bank * laneStep + 1, landingTop, 14, depth - 1));
  return picture("lanes falling onto banks", landingTop + depth + 18,
    [banks, label(1, landingTop + depth + 14, "banks 0 to 31; each row is one wavefront")], landings);
}

function requestPicture(access) {
  if (!access.picture) return null;
  const { cost, ideal } = access.picture;
  return [
    html("p.faint", {}, `${access.traffic.measured ? "Its most wasteful" : "One"} request, of `
      + `${counted(access.traffic.lane_bytes, "byte")} a lane: ${counted(cost, unitOf(access))}, ideally ${ideal}`),
    access.space === "shared" ? bankPicture(access) : sectorPicture(access, cost > ideal ? "warning" : "checked"),
  ];
}

/** The span of a buffer that some accesses reached. */
function bufferRow(accesses) {
  const { buffer, operation } = accesses[0];
  // Accesses may see one buffer in elements of different sizes.
  const elements = largest(accesses.map(({ touched }) => touched.elements));
  const scaled = (index, touched) => (touched.elements ? Math.round((index * elements) / touched.elements) : index);
  const first = accesses.map(({ touched }) => scaled(touched.first, touched)).reduce((a, b) => Math.min(a, b));
  const end = accesses.map(({ touched }) => scaled(touched.last + 1, touched)).reduce((a, b) => Math.max(a, b));
  const [from, to] = [Math.max(first, 0), Math.min(end, elements)];
  const span = bar("span.bar.track", elements ? [["checked", Math.max((to - from) / elements, 0.01)]] : []);
  span.firstChild?.style.setProperty("margin-left", `${Math.min((100 * from) / elements, 99)}%`);
  return row(html("code", {}, buffer), operation, span, elements && percent(Math.max(to - from, 0), elements),
    `${plain(first)} to ${plain(end - 1)}${elements ? ` of ${plain(elements)}` : ""}`);
}
