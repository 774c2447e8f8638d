// Search and zoom inside a flame graph's SVG file. Names are only ever read as text.
const LEAST_LABEL_PX = 18;
const MATCH_FILL = '#d957f0';
const HINT = 'Click a box to zoom, and press Escape to zoom out. / searches.';

const statusLine = document.getElementById('status');
const boxes = [...document.getElementById('boxes').children].map((element) => {
  const [title, rect, label] = element.children;
  const [x, width, y] = ['x', 'width', 'y'].map((name) => parseFloat(element.getAttribute(name)));
  const fill = rect.getAttribute('fill');
  const name = title.textContent.slice(0, title.textContent.lastIndexOf(': '));
  return { element, rect, label, x, width, y, fill, name, title: title.textContent };
});
let zoomed = boxes[0];
let summary = HINT;

function zoom(to) {
  zoomed = to;
  const middle = to.x + to.width / 2;
  for (const { element, label, x, width, y } of boxes) {
    const isCaller = y > to.y;
    const centre = x + width / 2;
    const shown = isCaller ? x < middle && middle < x + width : to.x < centre && centre < to.x + to.width;
    element.style.display = shown ? '' : 'none';
    if (!shown) continue;
    const share = isCaller ? 1 : width / to.width;
    element.setAttribute('x', `${isCaller ? 0 : (100 * (x - to.x)) / to.width}%`);
    element.setAttribute('width', `${100 * share}%`);
    element.setAttribute('opacity', isCaller ? 0.6 : 1);
    label.setAttribute('display', share * innerWidth < LEAST_LABEL_PX ? 'none' : 'inline');
  }
}

/** The text as it is, in any case, or else as a regular expression: `operator()` is both. */
function matcherOf(text) {
  const plain = (name) => name.toLowerCase().includes(text.toLowerCase());
  if (boxes.some(({ name }) => plain(name))) return plain;
  try {
    const pattern = new RegExp(text, 'i');
    return (name) => pattern.test(name);
  } catch {
    return plain;
  }
}

function search(text) {
  const matches = text ? matcherOf(text) : () => false;
  let [share, end] = [0, 0];
  // Boxes come depth first and from the left, so one before `end` lies on a match.
  for (const { rect, name, fill, x, width } of boxes.slice(1)) {
    const found = matches(name);
    rect.setAttribute('fill', found ? MATCH_FILL : fill);
    if (found && x + width / 2 > end) [share, end] = [share + width, x + width];
  }
  summary = text ? `Matched: ${share.toFixed(1)}% of the whole` : HINT;
  statusLine.textContent = summary;
}

function addSearchField() {
  const frame = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  for (const [name, value] of Object.entries({ x: 510, y: 28, width: 280, height: 26 }))
    frame.setAttribute(name, value);
  const input = document.createElementNS('http://www.w3.org/1999/xhtml', 'input');
  Object.assign(input, { id: 'search', type: 'search', placeholder: 'Search', ariaLabel: 'Search' });
  input.style.width = '270px';
  input.addEventListener('input', () => search(input.value.trim()));
  frame.append(input);
  document.documentElement.append(frame);
  return input;
}

const field = addSearchField();
for (const box of boxes) {
  box.element.style.cursor = 'pointer';
  box.element.addEventListener('click', () => zoom(box));
  box.element.addEventListener('mouseenter', () => (statusLine.textContent = box.title));
  box.element.addEventListener('mouseleave', () => (statusLine.textContent = summary));
}
addEventListener('resize', () => zoom(zoomed));
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') zoom(boxes[0]);
  const finds = event.key === 'f' && (event.ctrlKey || event.metaKey);
  if (finds || (event.key === '/' && event.target !== field)) {
    event.preventDefault();
    field.focus();
  }
});
zoom(zoomed);
search('');
