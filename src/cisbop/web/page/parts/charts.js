// The thesis's two polar charts, drawn from /api/pictures/{id}/charts.

import { svg } from "../dom.js";

const RADIUS = 88;
const point = (radius, angle) => [radius * Math.cos(angle), -radius * Math.sin(angle)];

const chart = (label, ...children) =>
  svg("svg.chart", { viewBox: "-100 -100 200 200", role: "img", "aria-label": label }, children);

/** Each colour bin as a disc in its own colour, whose area is its share of the picture. */
export function colourChart({ colours, black, white }) {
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
export function spectrumChart(rings, least, most) {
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
