// Draws the timeline. The cost of a frame depends on its pixels, and not on how many operations
// they cover.

const INSET = 3;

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
  eachVisible(lane.underline, (k, x, width) =>
    timeline.pen.fillRect(x, topOf(lane) + lane.height - INSET, width > 7 ? width - 1 : width, 2.5));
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
  if (view.hovered?.place >= 0 && view.hovered.lane.table !== 'memory') {
    const {lane, place: k} = view.hovered;
    drawOutline(lane, lane.track.starts[k], lane.track.ends[k], colours.soft, 1);
  }
  const op = view.selected;
  if (op < 0 && view.item?.table !== 'messages') {
    const [lane] = view.item ? lanesOf(view.item) : [];
    const {start, end} = lane ? intervalOf(view.item) : {};
    if (shown.includes(lane)) drawOutline(lane, start, end, colours.text, 2);
  }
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

// Marks an interval on all lanes, and writes its length in the ruler.
function drawBand({start, end}, colour) {
  const {pen, width, height} = timeline;
  if (end < view.from || start > view.to) return;
  const [left, right] = [Math.max(xOf(start), GUTTER), Math.min(xOf(end), width)];
  pen.fillStyle = colour;
  pen.globalAlpha = 0.12;
  pen.fillRect(left, 0, right - left, height);
  pen.globalAlpha = 1;
  for (const x of [xOf(start), xOf(end)]) if (x >= GUTTER) pen.fillRect(Math.round(x), 0, 1, height);
  const middle = clamp((left + right) / 2, GUTTER + 34, width - 34);
  pen.fillRect(middle - 34, 4, 68, RULER - 8);
  pen.fillStyle = colours.page;
  pen.textAlign = 'center';
  pen.fillText(timeWords(end - start), middle, RULER / 2 + 1);
  pen.textAlign = 'left';
}

function drawFold(lane) {
  const {pen, width} = timeline;
  const rest = lanes.slice(lanes.indexOf(lane));
  const count = rest.slice(0, rest.findIndex((each) => !each.isFolded)).filter((each) => each.table).length;
  pen.fillStyle = colours.soft;
  for (let x = 0; x < width; x += 8) pen.fillRect(x, topOf(lane) + 2, 4, 1);
  pen.fillText(`${counted(count, 'row is', 'rows are')} folded away. Click here to show all.`, 14, middleOf(lane) + 2);
}

function drawFrame(shown, {step, times}) {
  const {pen, width, height} = timeline;
  pen.fillStyle = colours.page;
  pen.fillRect(0, 0, GUTTER, height);
  for (const lane of shown) {
    if (lane.isFolded) {
      drawFold(lane);
      continue;
    }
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
  layOut();
  timeline.scrolled = scroller.scrollTop;
  const shown = lanes.filter((lane) => lane.height && topOf(lane) + lane.height > RULER && topOf(lane) < height);
  const tracks = shown.filter((lane) => lane.table && !lane.isFolded);
  const marks = ticks();
  pen.fillStyle = colours.stripe;
  for (const lane of tracks) pen.fillRect(GUTTER, topOf(lane) + 1, width, lane.height - 2);
  pen.fillStyle = colours.grid;
  for (const time of marks.times) pen.fillRect(Math.round(xOf(time)), RULER, 1, height);
  for (const lane of tracks) drawLane(lane);
  drawSelection(tracks);
  drawArrows();
  drawFrame(shown, marks);
  if (view.finding >= 0) drawBand(intervalOf({table: 'examples', index: view.finding}), colours.warning);
  if (view.measured) drawBand({start: Math.min(...view.measured), end: Math.max(...view.measured)}, colours.accent);
}

// Returns the place in a lane's track that is at `x`, or -1. Thin items get a few pixels of
// tolerance.
function placeAt(lane, x) {
  const {starts, ends} = lane.track;
  const time = timeAt(x);
  const next = countUpTo(starts, time);
  if (lane.table === 'memory') return next - 1;
  const before = next ? Math.max(time - ends[next - 1], 0) : Infinity;
  const after = next < starts.length ? starts[next] - time : Infinity;
  if (Math.min(before, after) > timeAt(x + 4) - time) return -1;
  return before <= after ? next - 1 : next;
}

// Returns what is under a point: {arrow}, {lane, place}, {lane} for a label or a fold, or null. An
// arrow wins over the bar that it crosses, unless it could cover all of that bar.
function pick(x, y) {
  if (y < RULER) return null;
  const lane = lanes.find((each) => y >= topOf(each) && y < topOf(each) + each.height);
  if (lane?.isFolded || x < GUTTER) return lane ? {lane} : null;
  const place = lane?.table ? placeAt(lane, x) : -1;
  const isThin = place >= 0 && lane.table !== 'memory' &&
      xOf(lane.track.ends[place]) - xOf(lane.track.starts[place]) < 4 * ARROW_REACH;
  const arrow = isThin ? null : arrowAt(x, y);
  return arrow ? {arrow} : place >= 0 ? {lane, place} : null;
}
