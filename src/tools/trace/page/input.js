// The mouse and fingers.

// Calls onMove while the pointer is dragged. Then calls onEnd, and says whether the pointer
// moved.
function follow(canvas, down, onMove, onEnd) {
  if (down.button) return;
  const listeners = new AbortController();
  let hasMoved = false;
  const listen = (type, listener) => canvas.addEventListener(type, (event) => {
    if (event.pointerId === down.pointerId) listener(event);
  }, {signal: listeners.signal});
  canvas.setPointerCapture(down.pointerId);
  listen('pointermove', (move) => {
    hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > 3;
    if (hasMoved) onMove(move);
  });
  for (const type of ['pointerup', 'pointercancel']) {
    listen(type, () => {
      listeners.abort();
      onEnd(hasMoved || type === 'pointercancel');
    });
  }
}

// Acts on a click, and returns whether that may have moved the view. It does for an arrow, and for
// a send or a receive whose other end is out of sight.
function choose(hit) {
  const item = hit?.arrow?.item ?? (hit?.place >= 0 && hit.lane.table !== 'memory' ? itemAt(hit) : null);
  const moves = Boolean(item && (hit.arrow || hidesAnEnd(item)));
  if (moves) goToItem(item);
  else if (hit?.lane?.isFolded) unfold();
  else selectItem(item);
  return moves;
}

function hover(event) {
  const hit = view.hovered = event && !event.buttons ? pick(event.offsetX, event.offsetY) : null;
  const isLive = hit && (hit.arrow || hit.place >= 0 || hit.lane.isFolded);
  timeline.canvas.style.cursor = event?.buttons ? 'grabbing' : isLive ? 'pointer' : 'grab';
  showTip(event);
  redraw();
}

// The last position of each pointer that is down. Two pointers make a pinch gesture.
const pressed = new Map();

function drag(move) {
  const last = pressed.get(move.pointerId);
  const other = [...pressed].find(([id]) => id !== move.pointerId)?.[1];
  pressed.set(move.pointerId, {x: move.offsetX, y: move.clientY});
  if (other) {
    zoom((Math.abs(last.x - other.x) + 20) / (Math.abs(move.offsetX - other.x) + 20), timeAt(other.x));
    return;
  }
  pan(last.x - move.offsetX);
  scroller.scrollTop += last.y - move.clientY;
}

// What was under the pointer when it went down, or undefined if it then moved.
let clicked;
let hasClickMoved = false;

timeline.canvas.addEventListener('pointerdown', (down) => {
  if (down.button) return;
  const grabbed = timeAt(down.offsetX);
  const hit = pick(down.offsetX, down.offsetY);
  view.measured = null;
  clicked = undefined;
  pressed.set(down.pointerId, {x: down.offsetX, y: down.clientY});
  follow(timeline.canvas, down, (move) => {
    if (down.shiftKey) view.measured = [grabbed, timeAt(move.offsetX)];
    else drag(move);
  }, (hasMoved) => {
    pressed.delete(down.pointerId);
    if (!hasMoved) clicked = hit;
  });
});

timeline.canvas.addEventListener('click', (event) => {
  if (clicked === undefined || (event.detail > 1 && hasClickMoved)) return;
  hasClickMoved = choose(clicked);
});

timeline.canvas.addEventListener('dblclick', (event) => {
  const hit = pick(event.offsetX, event.offsetY);
  // The first click may have moved the view, and with it what was clicked.
  if (hasClickMoved && view.item) return goToItem(view.item, true);
  if (!(hit?.place >= 0) || hit.lane.table === 'memory') return fitAll();
  const [start, end] = [hit.lane.track.starts[hit.place], hit.lane.track.ends[hit.place]];
  const margin = (end - start) * (hit.lane.table === 'ranges' ? 0.02 : 1);
  flyTo(start - margin, end + margin);
});

// Over the labels the wheel scrolls, as it does anywhere else.
timeline.canvas.addEventListener('wheel', (event) => {
  if (event.offsetX < GUTTER) return;
  event.preventDefault();
  const unit = event.deltaMode ? 30 : 1;
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    pan(unit * (event.deltaX || event.deltaY));
  } else {
    zoom(Math.exp(unit * event.deltaY * (event.ctrlKey ? 0.01 : 0.0025)), timeAt(event.offsetX));
  }
  hover(null);
}, {passive: false});

timeline.canvas.addEventListener('pointermove', hover);
timeline.canvas.addEventListener('pointerleave', () => hover(null));
scroller.addEventListener('scroll', redraw);
