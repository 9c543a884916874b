// What is shown and selected. Every change asks for one new frame.

const GUTTER = 138;
const RULER = 26;
const SHORTEST_VIEW = 100;

const view = {
  from: 0,
  to: 1,
  selected: -1,      // an operation
  neighbours: null,  // its `before` and `after`
  hovered: null,     // a lane, and a place in its track
  measured: null,    // two times
  onlyCritical: false,
};

const scroller = byId('scroller');
const plotWidth = () => Math.max(timeline.width - GUTTER, 1);
const xOf = (time) => GUTTER + (time - view.from) * plotWidth() / (view.to - view.from);
const timeAt = (x) => view.from + (x - GUTTER) * (view.to - view.from) / plotWidth();
const WHOLE = {from: -0.012 * model.makespan, to: 1.012 * model.makespan};

let isFrameAsked = false;
let flight = 0;

function redraw() {
  if (isFrameAsked) return;
  isFrameAsked = true;
  requestAnimationFrame(() => {
    isFrameAsked = false;
    drawTimeline();
    drawOverview();
  });
}

function place(from, to) {
  const length = clamp(to - from, Math.min(SHORTEST_VIEW, model.makespan), WHOLE.to - WHOLE.from);
  view.from = clamp((from + to - length) / 2, WHOLE.from, WHOLE.to - length);
  view.to = view.from + length;
  redraw();
}

function show(from, to) {
  flight++;
  place(from, to);
}

// Animates the change of view, so that the user can follow it.
function flyTo(from, to) {
  const own = ++flight;
  const began = performance.now();
  const start = {middle: (view.from + view.to) / 2, length: view.to - view.from};
  const length = Math.max(to - from, SHORTEST_VIEW);
  const duration = matchMedia('(prefers-reduced-motion: reduce)').matches ? 1 : 220;
  const step = () => {
    if (own !== flight) return;
    const part = Math.min((performance.now() - began) / duration, 1);
    const eased = part * (2 - part);
    const now = start.length * (length / start.length) ** eased;
    const isZooming = Math.abs(length - start.length) > 0.01 * start.length;
    const moved = isZooming ? (now - start.length) / (length - start.length) : eased;
    const middle = start.middle + ((from + to) / 2 - start.middle) * moved;
    place(middle - now / 2, middle + now / 2);
    if (part < 1) requestAnimationFrame(step);
  };
  requestAnimationFrame(step);
}

function zoom(factor, about = (view.from + view.to) / 2) {
  const least = Math.min(SHORTEST_VIEW / (view.to - view.from), 1);
  factor = Math.max(factor, least);
  show(about - (about - view.from) * factor, about + (view.to - about) * factor);
}

function pan(pixels) {
  const shift = pixels * (view.to - view.from) / plotWidth();
  show(view.from + shift, view.to + shift);
}

function select(op) {
  view.selected = op;
  view.neighbours = op < 0 ? null : {
    before: neighbours(op, stepsBack).sort((a, b) => ops.end[b.op] - ops.end[a.op]),
    after: neighbours(op, stepsOn).sort((a, b) => ops.start[a.op] - ops.start[b.op]),
  };
  showDetails();
  redraw();
}

// Selects the operation and brings it into view. The zoom is kept if it suits, unless `closely`
// is set.
function goTo(op, closely = false) {
  select(op);
  const shown = view.to - view.from;
  const length = Math.max(ops.length[op], SHORTEST_VIEW);
  const suits = !closely && length > shown / 150 && length < shown;
  const width = suits ? shown : length * (closely ? 3 : 12);
  const middle = ops.start[op] + ops.length[op] / 2;
  if (!suits || ops.start[op] < view.from || ops.end[op] > view.to) {
    flyTo(middle - width / 2, middle + width / 2);
  }
  const lane = hasRun(op) && laneOf(op);
  if (!lane) return;
  scroller.scrollTop = clamp(scroller.scrollTop, lane.top + 2 * lane.height + RULER - timeline.height,
                             lane.top - GROUP_HEIGHT);
}

function stepAlongCriticalPath(step) {
  const path = model.critical;
  const at = path.indexOf(view.selected);
  if (path.length) goTo(path[at < 0 ? (step > 0 ? 0 : path.length - 1) : clamp(at + step, 0, path.length - 1)]);
}

// A canvas whose drawing units are CSS pixels.
function makeSurface(id) {
  const canvas = byId(id);
  const surface = {canvas, pen: canvas.getContext('2d'), width: 0, height: 0};
  surface.clear = () => {
    surface.width = canvas.clientWidth;
    surface.height = canvas.clientHeight;
    const [width, height] = [surface.width, surface.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    surface.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    surface.pen.clearRect(0, 0, surface.width, surface.height);
    surface.pen.font = '11.5px system-ui, Helvetica, Arial, sans-serif';
    surface.pen.textBaseline = 'middle';
  };
  new ResizeObserver(redraw).observe(canvas);
  return surface;
}

const timeline = makeSurface('timeline');
const overview = makeSurface('overview');
