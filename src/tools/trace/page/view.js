// What is shown. Every change asks for one new frame.

const GUTTER = 138;
const RULER = 26;
const SHORTEST_VIEW = 100;

const view = {
  from: 0,
  to: 1,
  item: null,         // what is selected
  selected: -1,       // the same, if it is an operation
  neighbours: null,   // that operation's `before` and `after`
  finding: -1,        // the finding whose example is marked
  hovered: null,      // what pick() found under the pointer
  measured: null,     // two times
  folded: new Set(),  // lanes that are left out, so that those around them fit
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
  keepAddress();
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

// Lays the lanes out for the present size of the window, and returns the height that they get.
function layOut() {
  const room = timeline.canvas.clientHeight - RULER - 8;
  byId('spacer').style.height = `${Math.max(layOutLanes(room, view.folded) - room, 0)}px`;
  return room;
}

function isInSight(lane) {
  return !lane.isFolded && lane.top >= scroller.scrollTop &&
      lane.top + lane.height <= scroller.scrollTop + timeline.height - RULER;
}

// Scrolls the lanes into view. If they are too far apart, the lanes between them are folded away.
function revealLanes(wanted) {
  if (!wanted.length) return;
  const places = wanted.map((lane) => lanes.indexOf(lane));
  const [first, last] = [Math.min(...places), Math.max(...places)];
  const bottom = () => lanes[last].top + lanes[last].height;
  const heading = lanes[last].group;
  const between = lanes.slice(first + 1, last);
  let room = 0;
  for (const folded of [[], lanes.slice(first + 1, lanes.indexOf(heading)), between.filter((lane) => lane !== heading)]) {
    view.folded = new Set(folded);
    room = layOut();
    if (bottom() - lanes[first].top <= room) break;
  }
  // The lanes go to the middle. The heading of their group is shown if it fits, as it names the rank.
  const top = clamp(bottom() - room, lanes[first].group.top, lanes[first].top);
  if (top < scroller.scrollTop || bottom() > scroller.scrollTop + room) scroller.scrollTop = (top + bottom() - room) / 2;
  redraw();
}

function unfold() {
  view.folded = new Set();
  redraw();
}

// In a narrow window the report is below the timeline, which may have scrolled out of sight.
function revealTimeline() {
  if (scrollY <= 0) return;
  scrollTo(0, 0);
  timeline.canvas.focus({preventScroll: true});
}

function fitAll() {
  unfold();
  flyTo(WHOLE.from, WHOLE.to);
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
