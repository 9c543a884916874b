// The arrows of the timeline: messages, and the dependencies of the selection or the critical path.

const MAX_ARROWS = 200;

// How near the pointer must be to an arrow, in pixels.
const ARROW_REACH = 3;

// The arrows of the last frame. Each has its `curve`, and the `item` that a click on it leads to.
// The arrow of a dependency also has `from`, `to` and its `links`.
let drawnArrows = [];

function drawArrow(fromTime, fromLane, toTime, toLane, colour, meaning) {
  if (!fromLane || !toLane || fromLane.isFolded || toLane.isFolded ||
      Math.max(fromTime, toTime) < view.from || Math.min(fromTime, toTime) > view.to) return;
  const {pen} = timeline;
  const [x0, x1] = [fromTime, toTime].map((time) => clamp(xOf(time), GUTTER - 60, timeline.width + 60));
  // An arrow within one lane arches over the items in between.
  const [y0, y1] = [fromLane, toLane].map((lane) => fromLane === toLane ? topOf(lane) + 2 * INSET : middleOf(lane));
  if (y0 === y1 && x1 - x0 < 8) return;
  const bend = clamp(Math.abs(x1 - x0) / 2, 14, 70);
  const lift = y0 === y1 ? Math.min(bend, 20) : 0;
  const curve = [x0, y0, x0 + bend, y0 - lift, x1 - bend - 4, y1 - lift, x1 - 4, y1];
  drawnArrows.push({curve, ...meaning});
  const isPicked = [view.item, view.hovered?.arrow?.item].some((item) => isSameItem(item, meaning.item));
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = isPicked ? 2.4 : 1.3;
  pen.stroke(pathOf(curve));
  pen.beginPath();
  pen.moveTo(x1 + 1, y1);
  pen.lineTo(x1 - 6, y1 - 3.5);
  pen.lineTo(x1 - 6, y1 + 3.5);
  pen.fill();
}

function pathOf([x, y, ...rest]) {
  const path = new Path2D();
  path.moveTo(x, y);
  path.bezierCurveTo(...rest);
  return path;
}

function drawMessage(index, colour) {
  const {sent, fromRow, received, toRow} = model.messages;
  drawArrow(sent[index], laneOfRow.get(fromRow[index]), received[index], laneOfRow.get(toRow[index]), colour,
            {item: {table: 'messages', index}});
}

// A dependency through a message is drawn as that message. `target` is where a click leads.
function drawLink(from, to, links, target, colour) {
  const message = links.find((link) => model.links.cause[link] === Cause.MESSAGE);
  if (message !== undefined) return drawMessage(model.links.box[message], colour);
  if (!hasRun(from) || !hasRun(to)) return;
  drawArrow(ops.end[from], laneOf(from), ops.start[to], laneOf(to), colour, {item: operationItem(target), from, to, links});
}

const criticalEnds = Float64Array.from(model.critical, (op) => countedPart(op).end);
const messageTrack = makeTrack(model.messages,
    indices(0, model.messages.count).sort((a, b) => model.messages.sent[a] - model.messages.sent[b]));

// Where there are too many arrows to read, they are left out until the user zooms in.
function drawMessages() {
  const {items, starts, ends, reach} = messageTrack;
  const shown = [];
  for (let k = countUpTo(reach, view.from); k < items.length && starts[k] <= view.to; k++) {
    if (ends[k] >= view.from && shown.push(items[k]) > 4 * MAX_ARROWS) return;
  }
  const isOneOfThemSelected = view.item && withMessages(view.item).some(isMessage);
  for (const index of shown) {
    const isMatch = search.text && search.fitsMessage({table: 'messages', index});
    timeline.pen.globalAlpha = !isMatch && (search.text || isOneOfThemSelected) ? 0.3 : 1;
    drawMessage(index, colours.soft);
  }
  timeline.pen.globalAlpha = 1;
}

function drawCriticalLinks() {
  const {critical} = model;
  const [first, last] = [view.from, view.to].map((time) => countUpTo(criticalEnds, time));
  for (let k = Math.max(first, 1); last - first < MAX_ARROWS && k <= last + 1 && k < critical.length; k++) {
    const links = linksOf(critical[k]).filter((link) => model.links.from[link] === critical[k - 1]);
    drawLink(critical[k - 1], critical[k], links, critical[k], colours.critical);
  }
}

function drawArrows() {
  drawnArrows = [];
  drawMessages();
  if (view.onlyCritical) drawCriticalLinks();
  if (view.item?.table === 'messages') drawMessage(view.item.index, colours.text);
  if (view.selected < 0) return;
  const {before, after} = view.neighbours;
  for (const {op, links} of after.slice(0, MAX_ARROWS)) drawLink(view.selected, op, links, op, colours.accent);
  for (const {op, links} of before.slice(0, MAX_ARROWS)) drawLink(op, view.selected, links, op, colours.text);
}

// Returns the arrow that is nearest to a point, if it is within reach. Of equals, the one on top
// wins.
function arrowAt(x, y) {
  const {pen} = timeline;
  const touches = (arrow) => pen.isPointInStroke(pathOf(arrow.curve), x * devicePixelRatio, y * devicePixelRatio);
  let near = drawnArrows;
  for (let reach = ARROW_REACH; reach > 0; reach--) {
    pen.lineWidth = 2 * reach;
    const nearer = near.filter(touches);
    if (!nearer.length) return reach === ARROW_REACH ? null : near.at(-1);
    near = nearer;
  }
  return near.at(-1);
}
