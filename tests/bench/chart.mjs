// Draws panels of horizontal bars as SVG, each on its own scale.
const PANEL = 440;
const LABEL = 130;
const BAR = 220;
const LINE = 22;

function drawPanel({ title, unit, bars }, x, y) {
  const longest = Math.max(...bars.map(([, value]) => value));
  const rows = bars.map(([label, value], index) => {
    const top = y + 12 + index * LINE;
    const width = Math.max(1, Math.round((BAR * value) / longest));
    const fill = label.startsWith('profd') ? '#0969da' : '#afb8c1';
    return `<text x="${x + LABEL - 8}" y="${top + 12}" text-anchor="end">${label}</text>
<rect x="${x + LABEL}" y="${top}" width="${width}" height="16" rx="2" fill="${fill}"/>
<text x="${x + LABEL + width + 6}" y="${top + 12}">${Number(value.toPrecision(3))} ${unit}</text>`;
  });
  return [`<text x="${x}" y="${y}" font-weight="bold">${title}</text>`, ...rows].join('\n');
}

/** panels: [{title, unit, bars: [[label, value]]}], two to a row. */
export function drawChart(panels) {
  const parts = [];
  let y = 32;
  for (let first = 0; first < panels.length; first += 2) {
    const pair = panels.slice(first, first + 2);
    parts.push(...pair.map((panel, column) => drawPanel(panel, 20 + column * PANEL, y)));
    y += 48 + LINE * Math.max(...pair.map(({ bars }) => bars.length));
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${2 * PANEL + 20}" height="${y - 20}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>profd beside its peers; shorter is better</title>
<rect width="100%" height="100%" fill="#fff"/>
${parts.join('\n')}
</svg>
`;
}
