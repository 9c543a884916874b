// Keeps the view and the selection in the fragment of the page's address, so that a link to them
// can be sent. doc/tracing.md lists the keys.

// The key for each table of items but the operations, which have their rank and id as `op`.
const ITEM_KEYS = {activities: 'activity', ranges: 'range', decisions: 'decision', messages: 'message',
                   unmatched: 'unmatched'};

const operationKey = (op) => `${model.processes.rank[ops.process[op]]}.${ops.id[op]}`;

function fragment() {
  const {item} = view;
  const keys = new URLSearchParams();
  const isWhole = view.to - view.from > WHOLE.to - WHOLE.from - 1;
  if (!isWhole || item) {
    keys.set('from', `${Math.round(view.from)}ns`);
    keys.set('to', `${Math.round(view.to)}ns`);
  }
  if (view.finding >= 0) keys.set('finding', view.finding + 1);
  if (view.selected >= 0) keys.set('op', operationKey(view.selected));
  else if (item && ITEM_KEYS[item.table]) keys.set(ITEM_KEYS[item.table], item.index + 1);
  if (view.measured) keys.set('measure', view.measured.map((time) => `${Math.round(time)}ns`).join('_'));
  if (search.text) keys.set('search', byId('search').value);
  if (view.onlyCritical) keys.set('critical', 1);
  // The receiver's window may have another size, so a selection that is in sight is scrolled to.
  if (item ? !lanesOf(item).every(isInSight) : scroller.scrollTop > 0) {
    keys.set('row', lanes.findIndex((lane) => lane.top + lane.height / 2 > scroller.scrollTop) + 1);
  }
  return keys.toString();
}

let addressTimer = 0;

// The fragment that the page last read or wrote. Any other is one that it has yet to follow.
let knownFragment = null;

function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  const text = fragment();
  if (location.hash !== knownFragment || text === location.hash.slice(1)) return;
  try {
    history.replaceState(null, '', location.href.split('#')[0] + (text && `#${text}`));
    knownFragment = location.hash;
  } catch {
    // A sandboxed frame may not change its address, and the page works without that.
  }
}

// Browsers limit how often a page may change its address, so this waits for a pause.
function keepAddress() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 150);
}

// Makes the browser's Back button return to the present view.
function addToHistory() {
  writeAddress();
  try {
    history.pushState(null, '', location.href);
  } catch {
    // See writeAddress.
  }
}

// Returns the values of a fragment. Each part that makes no sense for this run is left out, and
// gets a sentence in `complaints`.
function readFragment(text) {
  const keys = new URLSearchParams(text);
  const complaints = [];
  const read = (key, parse, wanted) => {
    const value = keys.has(key) ? parse(keys.get(key)) : null;
    if (keys.has(key) && value === null) complaints.push(`"${key}=${brief(visible(keys.get(key)))}" is not ${wanted}.`);
    return value;
  };
  const time = (words) => {
    const [, number, unit] = /^(-?\d{1,18}(?:\.\d+)?)(ns|[u\u00b5]s|ms|s)$/.exec(words) ?? [];
    return unit ? number * 1000 ** TIME_UNITS.indexOf(unit.replace('u', '\u00b5')) : null;
  };
  const times = (words) => {
    const both = words.split('_').map(time);
    return both.length === 2 && !both.includes(null) ? both : null;
  };
  const nth = (key, count) => read(key, (words) => /^\d+$/.test(words) && words >= 1 && words <= count ? words - 1 : null,
      count ? `a number from 1 to ${count}` : 'in this run, which has none');
  const operation = (words) => {
    const id = Number(words.split('.')[1]);
    const op = ops.id.findIndex((each, k) => each === id && ops.kind[k] > Kind.JOIN && operationKey(k) === words);
    return op < 0 ? null : operationItem(op);
  };

  let item = read('op', operation, 'the rank and id of an operation of this run');
  for (const [table, key] of Object.entries(ITEM_KEYS)) {
    const index = nth(key, model[table].count);
    const isDrawn = table !== 'activities' || model.activities.kind[index] !== Activity.ACCESS;
    if (index !== null && isDrawn) item = {table, index};
  }
  let [from, to] = ['from', 'to'].map((key) => read(key, time, 'a time, such as 1.5ms'));
  if (Math.max(from ?? WHOLE.from, WHOLE.from) >= Math.min(to ?? WHOLE.to, WHOLE.to)) {
    complaints.push(`No part of the run, which takes ${timeWords(model.makespan)}, lies between "from" and "to".`);
    from = to = null;
  }
  return {item, from, to, finding: nth('finding', model.examples.count), row: nth('row', lanes.length),
          measured: read('measure', times, 'two times, such as 1ms_2ms'), text: keys.get('search') ?? '',
          onlyCritical: keys.get('critical') === '1', complaints};
}

function followAddress() {
  knownFragment = location.hash;
  const {item, from, to, finding, row, measured, text, onlyCritical, complaints} = readFragment(location.hash.slice(1));
  // The notice takes room from the timeline, so it comes before the layout.
  const notice = byId('notice');
  notice.hidden = !complaints.length;
  notice.textContent = `Part of this link was ignored. ${complaints.join(' ')}`;
  show(WHOLE.from, WHOLE.to);
  unfold();
  layOut();
  scroller.scrollTop = 0;
  searchFor(text);
  showOnlyCritical(onlyCritical);
  selectItem(null);
  view.measured = measured;
  if (finding !== null) goToFinding(finding);
  if (item && !isSameItem(item, view.item)) goToItem(item);
  if (from !== null || to !== null) show(from ?? WHOLE.from, to ?? WHOLE.to);
  if (row !== null) {
    unfold();
    layOut();
    scroller.scrollTop = lanes[row].top;
  }
}

addEventListener('hashchange', followAddress);
clickable(byId('notice'), () => { byId('notice').hidden = true; });
