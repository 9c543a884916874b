// The mouse, fingers and keys.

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

// The operation under the pointer or, for a wait, the one that it ended with; else -1.
function operationAt(event) {
  const hit = pick(event.offsetX, event.offsetY);
  const op = hit ? model[hit.lane.table].operation?.[hit.lane.track.items[hit.place]] ?? -1 : -1;
  return op >= 0 && ops.kind[op] !== Kind.UNSEEN ? op : -1;
}

function hover(event) {
  const tip = byId('tip');
  view.hovered = event && !event.buttons ? pick(event.offsetX, event.offsetY) : null;
  tip.hidden = !view.hovered;
  timeline.canvas.style.cursor = event?.buttons ? 'grabbing' : view.hovered ? 'pointer' : 'grab';
  redraw();
  if (!view.hovered) return;
  const [title, more] = tipFor(view.hovered);
  tip.replaceChildren(element('h3', title), element('div.soft', more));
  styled(tip, {left: `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`,
               top: `${event.clientY + 18}px`});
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

timeline.canvas.addEventListener('pointerdown', (down) => {
  if (down.button) return;
  const grabbed = timeAt(down.offsetX);
  const op = operationAt(down);
  view.measured = null;
  pressed.set(down.pointerId, {x: down.offsetX, y: down.clientY});
  follow(timeline.canvas, down, (move) => {
    if (down.shiftKey) view.measured = [grabbed, timeAt(move.offsetX)];
    else drag(move);
  }, (hasMoved) => {
    pressed.delete(down.pointerId);
    if (!hasMoved) select(op);
  });
});

timeline.canvas.addEventListener('dblclick', (event) => {
  const hit = pick(event.offsetX, event.offsetY);
  if (!hit || hit.lane.table === 'memory') return flyTo(WHOLE.from, WHOLE.to);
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

function toggleCritical() {
  view.onlyCritical = !view.onlyCritical;
  byId('critical').setAttribute('aria-pressed', view.onlyCritical);
  redraw();
}

function fitSelection() {
  if (view.measured) flyTo(Math.min(...view.measured), Math.max(...view.measured));
  else if (view.selected >= 0) goTo(view.selected, true);
  view.measured = null;
}

const actions = {
  'w + = arrowup': () => zoom(0.7),
  's - arrowdown': () => zoom(1 / 0.7),
  'a arrowleft': () => pan(-plotWidth() / 8),
  'd arrowright': () => pan(plotWidth() / 8),
  '0': () => flyTo(WHOLE.from, WHOLE.to),
  'f': fitSelection,
  'c': toggleCritical,
  '[': () => stepAlongCriticalPath(-1),
  ']': () => stepAlongCriticalPath(1),
  '/': () => byId('search').select(),
};

addEventListener('keydown', (event) => {
  const key = event.key.toLowerCase();
  if (key === 'escape') {
    view.measured = null;
    searchFor('');
    select(-1);
    timeline.canvas.focus();
  } else if (key === 'enter' && event.target.tagName !== 'BUTTON') {
    stepThroughMatches(event.shiftKey ? -1 : 1);
  } else if (event.target !== byId('search') && !event.ctrlKey && !event.metaKey) {
    const action = Object.entries(actions).find(([keys]) => keys.split(' ').includes(key));
    if (!action) return;
    event.preventDefault();
    action[1]();
  }
});

clickable(byId('critical'), toggleCritical);
clickable(byId('fit'), actions['0']);
clickable(byId('zoom-in'), () => zoom(0.5));
clickable(byId('zoom-out'), () => zoom(2));
