// Finding operations by their own name, or by that of a buffer which they touch.

const search = {matches: [], at: -1};

function findMatches(text) {
  const wanted = text.toLowerCase();
  const fits = model.names.map((name) => name.toLowerCase().includes(wanted));
  const bufferFits = Uint8Array.from(model.buffers.name, (name) => fits[name]);
  const isMatch = new Uint8Array(ops.count);
  for (let op = 0; op < ops.count; op++) {
    let found = fits[ops.name[op]];
    const end = ops.firstUse[op] + ops.useCount[op];
    for (let use = ops.firstUse[op]; use < end && !found; use++) {
      found = bufferFits[model.uses.buffer[use]];
    }
    isMatch[op] = found && hasRun(op);
  }
  return {fits, isMatch};
}

function showMatchCount() {
  const count = search.matches.length;
  byId('matches').value = !byId('search').value ? '' :
      search.at < 0 ? counted(count, 'match', 'matches') : `${countWords(search.at + 1)} of ${countWords(count)}`;
}

function searchFor(text) {
  byId('search').value = text;
  const {fits, isMatch} = text ? findMatches(text) : {};
  for (const lane of lanes.filter((each) => looks[each.table])) {
    const table = model[lane.table];
    lane.matches = !text ? null : filterTrack(lane, (item) =>
      lane.table === 'spans' ? isMatch[table.operation[item]] : fits[table.name[item]]);
  }
  search.matches = !text ? [] :
      indices(0, ops.count).filter((op) => isMatch[op]).sort((a, b) => ops.start[a] - ops.start[b]);
  search.at = -1;
  showMatchCount();
  redraw();
}

function stepThroughMatches(step) {
  const count = search.matches.length;
  if (!count) return;
  search.at = search.at < 0 && step < 0 ? count - 1 : (search.at + step + count) % count;
  showMatchCount();
  goTo(search.matches[search.at]);
}

byId('search').addEventListener('input', (event) => searchFor(event.target.value));
