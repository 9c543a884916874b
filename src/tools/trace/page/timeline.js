// Draws the timeline. The cost of a frame depends on its pixels, and not on how many operations
// they cover.

const INSET = 3;
const MAX_ARROWS = 200;

const topOf = (lane) => RULER + lane.top - timeline.scrolled;
const middleOf = (lane) => topOf(lane) + lane.height / 2;

// Calls visit(place, x, width, fullness) for each item that is wide enough to see. Narrower
// items are visited once for each column of pixels, with the fraction of the column that is
// busy.
function eachVisible(track, visit) {
  const pixel = (view.to - view.from) / plotWidth();
  for (let k = countUpTo(track.reach, view.from); k < track.items.length && track.starts[k] < view.to;) {
    const left = Math.max(xOf(track.starts[k]), GUTTER - 4);
    const right = Math.min(xOf(track.ends[k]), timeline.width + 4);
    if (right - left >= 1.5) {
      visit(k++, left, right - left, 1);
      continue;
    }
    const column = Math.floor(left);
    const next = Math.max(countUpTo(track.reach, timeAt(column + 2), k), k + 1);
    const isAlone = next === k + 1;
    visit(k, isAlone ? left : column, isAlone ? 1.5 : 2,
          isAlone ? 1 : Math.min((track.busy[next] - track.busy[k]) / (2 * pixel), 1));
    k = next;
  }
}

function drawLabel(text, x, y, room) {
  const fits = Math.floor(room / 6.3);
  if (fits < Math.min(text.length, 4)) return;
  timeline.pen.fillText(text.length <= fits ? text : `${text.slice(0, fits - 1)}\u2026`, x, y, room);
}

function drawBars(lane, track, opacity) {
  const {pen} = timeline;
  const look = looks[lane.table];
  const inset = lane.table === 'decisions' ? 2.5 * INSET : INSET;
  const top = topOf(lane) + inset;
  const height = lane.height - 2 * inset - 1;
  eachVisible(track, (k, x, width, fullness) => {
    const item = track.items[k];
    pen.globalAlpha = opacity * (0.45 + 0.55 * fullness);
    pen.fillStyle = look.fill(item);
    if (width < 7) {
      pen.fillRect(x, top, width > 3 ? width - 0.7 : width, height);
      return;
    }
    pen.beginPath();
    pen.roundRect(x, top, width - 1, height, 3);
    pen.fill();
    if (width < 24) return;
    const left = Math.max(x, GUTTER) + 5;
    pen.fillStyle = look.isFaint(item) || opacity < 1 ? colours.text : colours['on-bar'];
    drawLabel(look.label(item), left, top + height / 2 + 0.5, x + width - left - 4);
  });
  pen.globalAlpha = 1;
}

function drawMemory(lane) {
  const {pen} = timeline;
  const {items, starts} = lane.track;
  const bottom = topOf(lane) + lane.height - INSET;
  const yOf = (bytes) => bottom - (lane.height - 2 * INSET) * bytes / lane.peak;
  let k = countUpTo(starts, view.from);
  let bytes = k ? model.memory.bytes[items[k - 1]] : 0;
  pen.beginPath();
  pen.moveTo(GUTTER - 2, bottom);
  pen.lineTo(GUTTER - 2, yOf(bytes));
  while (k < items.length && starts[k] < view.to) {
    const x = xOf(starts[k]);
    pen.lineTo(x, yOf(bytes));
    k = Math.max(countUpTo(starts, timeAt(x + 1), k), k + 1);
    bytes = model.memory.bytes[items[k - 1]];
    pen.lineTo(x, yOf(bytes));
  }
  pen.lineTo(timeline.width + 2, yOf(bytes));
  pen.lineTo(timeline.width + 2, bottom);
  pen.fillStyle = pen.strokeStyle = colours.accent;
  pen.lineWidth = 1;
  pen.globalAlpha = 0.6;
  pen.stroke();
  pen.globalAlpha = 0.1;
  pen.fill();
  pen.globalAlpha = 1;
}

function drawLane(lane) {
  if (lane.table === 'memory') return drawMemory(lane);
  const picked = lane.matches ?? (view.onlyCritical ? lane.critical : null);
  drawBars(lane, lane.track, picked || view.onlyCritical ? 0.22 : 1);
  if (picked) drawBars(lane, picked, 1);
  if (!lane.critical) return;
  timeline.pen.fillStyle = colours.critical;
  eachVisible(lane.critical, (k, x, width) =>
    timeline.pen.fillRect(x, topOf(lane) + lane.height - INSET, width > 7 ? width - 1 : width, 2.5));
}

function drawArrow(fromTime, fromLane, toTime, toLane, colour) {
  if (!fromLane || !toLane || Math.max(fromTime, toTime) < view.from || Math.min(fromTime, toTime) > view.to) return;
  const {pen} = timeline;
  const [x0, x1] = [fromTime, toTime].map((time) => clamp(xOf(time), GUTTER - 60, timeline.width + 60));
  // An arrow within one lane arches over the items in between.
  const [y0, y1] = [fromLane, toLane].map((lane) => fromLane === toLane ? topOf(lane) + 2 * INSET : middleOf(lane));
  if (y0 === y1 && x1 - x0 < 8) return;
  const bend = clamp(Math.abs(x1 - x0) / 2, 14, 70);
  const lift = y0 === y1 ? Math.min(bend, 20) : 0;
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = 1.3;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0 + bend, y0 - lift, x1 - bend - 4, y1 - lift, x1 - 4, y1);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x1 + 1, y1);
  pen.lineTo(x1 - 6, y1 - 3.5);
  pen.lineTo(x1 - 6, y1 + 3.5);
  pen.fill();
}

function drawLink(from, to, colour) {
  if (hasRun(from) && hasRun(to)) drawArrow(ops.end[from], laneOf(from), ops.start[to], laneOf(to), colour);
}

const criticalEnds = Float64Array.from(model.critical, (op) => ops.end[op]);
const messagesInOrder = indices(0, model.messages.count)
    .sort((a, b) => model.messages.received[a] - model.messages.received[b]);
const arrivals = Float64Array.from(messagesInOrder, (k) => model.messages.received[k]);

// Where there are too many arrows to read, they are left out until the user zooms in.
function drawArrows() {
  const {messages, critical} = model;
  const [firstMessage, lastMessage] = [view.from, view.to].map((time) => countUpTo(arrivals, time));
  for (let k = firstMessage; k < lastMessage && lastMessage - firstMessage < 4 * MAX_ARROWS; k++) {
    const message = messagesInOrder[k];
    drawArrow(messages.sent[message], laneOfRow.get(messages.fromRow[message]),
              messages.received[message], laneOfRow.get(messages.toRow[message]), colours.soft);
  }
  const [first, last] = [view.from, view.to].map((time) => countUpTo(criticalEnds, time));
  for (let k = Math.max(first, 1); view.onlyCritical && last - first < MAX_ARROWS && k <= last + 1 && k < critical.length; k++) {
    drawLink(critical[k - 1], critical[k], colours.critical);
  }
  if (view.selected < 0) return;
  for (const {op} of view.neighbours.after.slice(0, MAX_ARROWS)) drawLink(view.selected, op, colours.accent);
  for (const {op} of view.neighbours.before.slice(0, MAX_ARROWS)) drawLink(op, view.selected, colours.text);
}

function drawOutline(lane, start, end, colour, thickness) {
  const {pen} = timeline;
  const left = Math.max(xOf(start), 0);
  const right = Math.min(xOf(end), timeline.width + 9);
  if (right < GUTTER || left > timeline.width) return;
  pen.strokeStyle = colour;
  pen.lineWidth = thickness;
  pen.beginPath();
  pen.roundRect(left - 0.5, topOf(lane) + INSET - 0.5, Math.max(right - left, 3), lane.height - 2 * INSET, 3);
  pen.stroke();
}

// An operation that several workers shared has a span on each.
function drawSelection(shown) {
  if (view.hovered && view.hovered.lane.table !== 'memory') {
    const {lane, place: k} = view.hovered;
    drawOutline(lane, lane.track.starts[k], lane.track.ends[k], colours.soft, 1);
  }
  const op = view.selected;
  if (op < 0 || !hasRun(op)) return;
  const first = model.spans.start[ops.firstSpan[op]];
  for (const lane of shown.filter((each) => each.table === 'spans')) {
    const {items, starts, ends} = lane.track;
    for (let k = countUpTo(starts, first - 1), left = 64; left && starts[k] <= ops.end[op]; k++, left--) {
      if (model.spans.operation[items[k]] === op) drawOutline(lane, starts[k], ends[k], colours.text, 2);
    }
  }
}

function ticks() {
  const rough = (view.to - view.from) / plotWidth() * 95;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power >= rough), 1);
  const first = Math.ceil(view.from / step);
  return {step, times: indices(first, Math.floor(view.to / step) - first + 1).map((k) => k * step)};
}

function drawMeasure() {
  const {pen} = timeline;
  const [from, to] = [...view.measured].sort((a, b) => a - b);
  pen.fillStyle = colours.accent;
  pen.globalAlpha = 0.14;
  pen.fillRect(xOf(from), 0, xOf(to) - xOf(from), timeline.height);
  pen.globalAlpha = 1;
  const middle = (xOf(from) + xOf(to)) / 2;
  pen.fillRect(middle - 34, 4, 68, RULER - 8);
  pen.fillStyle = colours.page;
  pen.textAlign = 'center';
  pen.fillText(timeWords(to - from), middle, RULER / 2 + 1);
  pen.textAlign = 'left';
}

function drawFrame(shown, {step, times}) {
  const {pen, width, height} = timeline;
  pen.fillStyle = colours.page;
  pen.fillRect(0, 0, GUTTER, height);
  for (const lane of shown) {
    pen.fillStyle = colours.line;
    if (!lane.table) pen.fillRect(0, topOf(lane), width, 1);
    pen.save();
    if (!lane.table) pen.font = `600 ${pen.font}`;
    pen.fillStyle = lane.table ? colours.soft : colours.text;
    drawLabel(lane.label, lane.table ? 22 : 14, middleOf(lane) - (lane.peak ? 7 : -1), lane.table ? GUTTER - 26 : 400);
    if (lane.peak) drawLabel(`peak ${sizeWords(lane.peak)}`, 22, middleOf(lane) + 8, GUTTER - 26);
    pen.restore();
  }
  pen.fillStyle = colours.page;
  pen.fillRect(0, 0, width, RULER);
  for (const time of times) {
    pen.fillStyle = colours.line;
    pen.fillRect(Math.round(xOf(time)), 7, 1, RULER - 7);
    pen.fillStyle = colours.soft;
    pen.fillText(momentWords(time, step), xOf(time) + 5, RULER / 2 + 1);
  }
  pen.fillText(`${timeWords(Math.min(view.to - view.from, model.makespan))} shown`, 14, RULER / 2 + 1);
  pen.fillStyle = colours.line;
  pen.fillRect(0, RULER, width, 1);
}

function drawTimeline() {
  timeline.clear();
  const {pen, width, height} = timeline;
  const room = height - RULER - 8;
  byId('spacer').style.height = `${Math.max(layOutLanes(room) - room, 0)}px`;
  timeline.scrolled = scroller.scrollTop;
  const shown = lanes.filter((lane) => topOf(lane) + lane.height > RULER && topOf(lane) < height);
  const marks = ticks();
  pen.fillStyle = colours.stripe;
  for (const lane of shown) if (lane.table) pen.fillRect(GUTTER, topOf(lane) + 1, width, lane.height - 2);
  pen.fillStyle = colours.grid;
  for (const time of marks.times) pen.fillRect(Math.round(xOf(time)), RULER, 1, height);
  for (const lane of shown) if (lane.table) drawLane(lane);
  drawSelection(shown);
  drawArrows();
  drawFrame(shown, marks);
  if (view.measured) drawMeasure();
}

// Returns the lane under a point and the place in its track, or null. Thin items get a few
// pixels of tolerance.
function pick(x, y) {
  const lane = lanes.find((each) => y >= topOf(each) && y < topOf(each) + each.height);
  if (!lane?.table || x < GUTTER || y < RULER) return null;
  const {starts, ends} = lane.track;
  const time = timeAt(x);
  const next = countUpTo(starts, time);
  if (lane.table === 'memory') return next ? {lane, place: next - 1} : null;
  const before = next ? Math.max(time - ends[next - 1], 0) : Infinity;
  const after = next < starts.length ? starts[next] - time : Infinity;
  if (Math.min(before, after) > timeAt(x + 4) - time) return null;
  return {lane, place: before <= after ? next - 1 : next};
}
