// The keyboard, and the buttons that do the same.

function showOnlyCritical(isOn) {
  view.onlyCritical = isOn;
  byId('critical').setAttribute('aria-pressed', isOn);
  redraw();
}

function fitSelection() {
  if (view.measured) flyTo(Math.min(...view.measured), Math.max(...view.measured));
  else if (view.item) goToItem(view.item, true);
  view.measured = null;
}

const actions = {
  'w + = arrowup': () => zoom(0.7),
  's - arrowdown': () => zoom(1 / 0.7),
  'a arrowleft': () => pan(-plotWidth() / 8),
  'd arrowright': () => pan(plotWidth() / 8),
  '0': fitAll,
  'f': fitSelection,
  'c': () => showOnlyCritical(!view.onlyCritical),
  '[': () => stepAlongCriticalPath(-1),
  ']': () => stepAlongCriticalPath(1),
  '/': () => byId('search').select(),
};

// Keys with a modifier are the browser's. Some keyboards need AltGr or Option to type a bracket,
// though, and no browser has a use for those.
function isForTheBrowser(event) {
  if (event.metaKey || (event.ctrlKey && !event.getModifierState('AltGraph'))) return true;
  return event.altKey && !['[', ']'].includes(event.key);
}

// The arrow keys scroll whatever has the focus, if that is something other than the timeline.
function arrowsScroll(target) {
  const page = document.documentElement;
  return target !== timeline.canvas && (Boolean(target.closest('#report, #details')) || page.scrollHeight > page.clientHeight);
}

// Escape keeps the selection, since it is the way out of a search that has found something.
function endSearch(event) {
  event.preventDefault();
  view.measured = null;
  searchFor('');
  hover(null);
  if (event.target === byId('search')) timeline.canvas.focus();
}

addEventListener('keydown', (event) => {
  if (event.isComposing || isForTheBrowser(event)) return;
  const key = event.key.toLowerCase();
  if (key === 'escape') {
    endSearch(event);
  } else if (key === 'enter' && !event.target.closest('button, a, summary')) {
    stepThroughMatches(event.shiftKey ? -1 : 1);
  } else if (event.target !== byId('search') && !(key.startsWith('arrow') && arrowsScroll(event.target))) {
    const action = Object.entries(actions).find(([keys]) => keys.split(' ').includes(key));
    if (!action) return;
    event.preventDefault();
    action[1]();
  }
});

clickable(byId('critical'), actions.c);
clickable(byId('fit'), fitAll);
clickable(byId('zoom-in'), () => zoom(0.5));
clickable(byId('zoom-out'), () => zoom(2));
