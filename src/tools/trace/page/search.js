// Finding items by what the page calls them: their label, a buffer that they touch, their category
// or their row.

// `matches` are items with their `start`, in order of time.
const search = {text: '', matches: [], fitsMessage: null};

// Letter case and runs of blanks do not count, and an arrow can be typed as "->".
const searchable = (text) => text.toLowerCase().replaceAll('\u2192', '->').replace(/\s+/g, ' ').trim();

// Categories and rows must be named in full, since a few letters of them would match nearly all.
function matchOperations(wanted) {
  const names = model.names.map(searchable);
  const fits = names.map((name) => name.includes(wanted));
  const bufferFits = Uint8Array.from(model.buffers.name, (name) => fits[name]);
  const rowFits = indices(0, model.rows.count).map((row) =>
    [rowWords(row), model.names[model.rows.name[row]], laneOfRow.get(row)?.label ?? ''].some((name) => searchable(name) === wanted));
  const isMatch = new Uint8Array(ops.count);
  for (let span = 0; span < model.spans.count; span++) isMatch[model.spans.operation[span]] |= rowFits[model.spans.row[span]];
  for (let op = 0; op < ops.count; op++) {
    if (isMatch[op] || !hasRun(op)) continue;
    let found = fits[ops.name[op]] || names[ops.category[op]] === wanted;
    const end = ops.firstUse[op] + ops.useCount[op];
    for (let use = ops.firstUse[op]; use < end && !found; use++) found = bufferFits[model.uses.buffer[use]];
    const title = titleOf(op);
    isMatch[op] = found || (title !== nameOf(op) && searchable(title).includes(wanted));
  }
  return isMatch;
}

const compareMatches = (a, b) => a.start - b.start || (a.table > b.table) - (a.table < b.table) || a.index - b.index;
const asMatch = ({table, index}) => ({table, index, start: model[table].start[index]});

// Sets each lane's `matches`, and returns the items that match.
function findMatches(wanted) {
  const known = new Map();
  const fits = (label) => known.get(label) ?? known.set(label, searchable(label).includes(wanted)).get(label);
  const isMatch = matchOperations(wanted);
  const found = [];
  const add = (table, index) => found.push(asMatch({table, index}));
  for (let op = 0; op < ops.count; op++) if (isMatch[op]) add('operations', op);
  for (const lane of lanes.filter((each) => looks[each.table])) {
    const {table} = lane;
    lane.matches = filterTrack(lane, (index) => {
      if (table === 'spans') return isMatch[model.spans.operation[index]];
      // What ends before the first work or starts after the last is not on the timeline.
      const {start, end} = intervalOf({table, index});
      return end >= WHOLE.from && start <= WHOLE.to && fits(looks[table].label(index));
    });
    if (table !== 'spans') for (const index of lane.matches.items) add(table, index);
  }
  search.fitsMessage = (item) => fits(messageTitle(item));
  for (const table of ['messages', 'unmatched']) {
    for (let index = 0; index < model[table].count; index++) if (search.fitsMessage({table, index})) add(table, index);
  }
  return found.sort(compareMatches);
}

// How many matches come before the selection, and whether the selection is the next one.
function placeOfSelection() {
  const {matches} = search;
  const key = asMatch(view.item);
  let lo = 0;
  for (let hi = matches.length; lo < hi;) {
    const middle = (lo + hi) >> 1;
    if (compareMatches(matches[middle], key) < 0) lo = middle + 1;
    else hi = middle;
  }
  return {before: lo, isMatch: isSameItem(matches[lo], key)};
}

function showMatchCount() {
  const count = search.matches.length;
  const {before, isMatch} = view.item ? placeOfSelection() : {};
  byId('matches').value = !search.text ? '' :
      isMatch ? `${countWords(before + 1)} of ${countWords(count)}` : counted(count, 'match', 'matches');
}

function searchFor(text) {
  if (byId('search').value !== text) byId('search').value = text;
  search.text = searchable(text);
  for (const lane of lanes) lane.matches = null;
  search.matches = search.text ? findMatches(search.text) : [];
  showMatchCount();
  redraw();
}

// Goes on from the selection, however that was made.
function stepThroughMatches(step) {
  const count = search.matches.length;
  if (!count) return;
  const {before, isMatch} = view.item ? placeOfSelection() : {before: 0, isMatch: false};
  const {table, index} = search.matches[(before + (step < 0 ? -1 : Number(isMatch)) + count) % count];
  goToItem({table, index});
}

byId('search').addEventListener('input', (event) => searchFor(event.target.value));
