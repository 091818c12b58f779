// Charts of a picture's cues, drawn from /api/pictures/{id}/charts.

import { h, svg } from "../dom.js";

const RADIUS = 88;
const point = (radius, angle) => [radius * Math.cos(angle), -radius * Math.sin(angle)];

const chart = (label, ...children) =>
  svg("svg.chart", { viewBox: "-100 -100 200 200", role: "img", "aria-label": label }, children);

/** One cue's charts of two pictures, on one scale so that they can be compared, or null. */
export function chartPair(cue, ...both) {
  if (both.every(({ bars }) => Object.hasOwn(bars, cue))) {
    const heights = both.flatMap(({ bars }) => bars[cue].map(heightOf));
    return both.map(({ bars }) => barChart(bars[cue], Math.max(...heights) || 1));
  }
  if (cue === "layout" && both.every(({ layout }) => layout)) {
    return both.map(({ layout }) => layoutChart(layout));
  }
  if (cue === "fourier") {
    const energies = both.flatMap(({ spectrum }) => spectrum.slice(1).flat());
    const range = [Math.min(...energies), Math.max(...energies)];
    return both.map(({ spectrum }) => spectrumChart(spectrum, ...range));
  }
  return cue === "chroma" ? both.map(colourChart) : null;
}

const heightOf = ({ bins }) => bins.reduce((sum, { share }) => sum + share, 0);

/** Bars that are stacked from coloured bins. Height `most` reaches the top. */
function barChart(bars, most) {
  const bin = ({ share, hex }) => h("span", { style: { background: hex, flex: 1e4 * share } });
  const bar = (each) => {
    const style = { width: `${(100 * heightOf(each)) / most}%` };
    return [h("small", {}, each.label), h("span.stack-bar", { style }, each.bins.map(bin))];
  };
  return h("div.bars", { role: "img", "aria-label": "Bar chart" }, bars.map(bar));
}

/** Rows of cells in their mean colours, each with a stroke the way that its edges run. */
export function layoutChart(rows) {
  const [width, height] = [48, 32];
  const cell = ({ hex, angle, strength }, column, row) => {
    const [x, y] = [(column + 0.5) * width, (row + 0.5) * height];
    const [across, down] = point(14 * strength, angle);
    return [
      svg("rect", { x: column * width, y: row * height, width, height, fill: hex }),
      svg("path.edge", { d: `M${x - across},${y - down}L${x + across},${y + down}` }),
    ];
  };
  const viewBox = `0 0 ${rows[0].length * width} ${rows.length * height}`;
  const cells = rows.map((cells, row) => cells.map((each, column) => cell(each, column, row)));
  return svg("svg.chart.layout", { viewBox, role: "img", "aria-label": "Layout chart" }, cells);
}

/** Each colour bin as a disc in its own colour, whose area is its share of the picture. */
function colourChart({ colours, black, white }) {
  const step = RADIUS / (colours.length - 0.5);
  const bins = colours.flatMap((ring, index) =>
    ring.map((bin, sector) => {
      const angle = (2 * Math.PI * (sector + 0.5)) / ring.length;
      return { ...bin, at: point(index * step, angle) };
    }),
  );
  bins.push(
    { share: black, hex: "#000", at: [-58, 58] },
    { share: white, hex: "#fff", at: [58, 58] },
  );
  const disc = ({ share, hex, at: [cx, cy] }) =>
    svg(
      "circle.bin",
      { cx, cy, r: 40 * Math.sqrt(share), fill: hex },
      svg("title", {}, `${(100 * share).toFixed(1)}% of the picture`),
    );
  const label = (text, turn) => svg("text", { y: -RADIUS - 3, transform: `rotate(${turn})` }, text);
  return chart(
    "Colour chart",
    svg("circle.ground", { r: RADIUS }),
    colours.slice(1).map((_, index) => svg("circle.rule", { r: (index + 0.5) * step })),
    [label("yellow", 0), label("red", 90), label("green", -90)],
    svg("text", { y: RADIUS + 10 }, "blue"),
    bins
      .filter(({ share }) => share > 0.0005)
      .sort((a, b) => b.share - a.share)
      .map(disc),
  );
}

/** Each bin's energy from black at `least` to white at `most`. A spectrum is symmetric. */
function spectrumChart(rings, least, most) {
  const step = RADIUS / rings.length;
  const wedges = rings.slice(1).flatMap((ring, index) =>
    [...ring, ...ring].map((energy, sector) => {
      const [from, to] = [-0.5, 0.5].map((edge) => (Math.PI * (sector + edge)) / ring.length);
      const lightness = 4 + (94 * (energy - least)) / (most - least || 1);
      const grey = `hsl(0 0% ${lightness}%)`;
      const d = wedge((index + 1) * step, (index + 2) * step, from, to);
      return svg("path", { d, fill: grey, stroke: grey, "stroke-width": 0.4 });
    }),
  );
  return chart("Fourier chart", svg("circle.ground", { r: RADIUS }), wedges);
}

const wedge = (inner, outer, from, to) =>
  `M${point(outer, from)}A${outer},${outer} 0 0 0 ${point(outer, to)}` +
  `L${point(inner, to)}A${inner},${inner} 0 0 1 ${point(inner, from)}Z`;
