// The panel under the timeline: what the selected operation is, what it waited for, and why.

const MAX_LISTED = 60;

function causeWords(link) {
  const {cause, buffer, box} = model.links;
  if (buffer[link] >= 0) {
    const hazard = ['read after write', 'write after read', 'write after write'][cause[link]];
    return `${hazard} on ${sliceWords(buffer[link], box[link])}`;
  }
  if (cause[link] === Cause.MESSAGE) return `a message of ${sizeWords(model.messages.bytes[box[link]])}`;
  return {
    [Cause.COPY]: 'a copy of its data',
    [Cause.QUEUE]: 'the order of their queue',
    [Cause.EVENT]: 'an event that the program named',
    [Cause.MEMORY]: 'device memory that is used again',
    [Cause.REPLAY]: 'a conflict within their recording',
    [Cause.GATE]: 'the check that nothing which its launch reads has failed',
  }[cause[link]] ?? 'a join of several';
}

function linkWords(links, from) {
  const copy = ops.copy[from];
  const words = links.map((link) => model.links.cause[link] === Cause.COPY && copy >= 0 ?
      `a copy of ${sliceWords(model.copies.buffer[copy], model.copies.box[copy])}` : causeWords(link));
  return [...new Set(words)].slice(0, 4).join('; ');
}

// Says what kept the operation from starting sooner.
function startWords(op, last) {
  if (ops.flags[op] & Flag.SKIPPED) return 'It was skipped, because what it reads is spoiled.';
  const waited = last && ops.end[last.op] > ops.submitted[op];
  const ready = waited ? ops.end[last.op] : ops.submitted[op];
  const delay = timeWords(Math.max(ops.start[op] - ready, 0));
  const reason = waited ? `${titleOf(last.op)} had finished` : 'it was submitted';
  const {spans} = model;
  const ahead = ops.firstSpan[op] - 1;
  if (ops.kind[op] !== Kind.HOLD && ahead >= 0 && spans.row[ahead] === spans.row[ahead + 1] &&
      spans.start[ahead] + spans.length[ahead] > ready) {
    return `It was ready when ${reason}, and then queued for ${delay}: ` +
        `${rowWords(spans.row[ahead])} was busy, last with ${titleOf(spans.operation[ahead])}.`;
  }
  return `It started ${delay} after ${reason}.`;
}

function factsOf(op) {
  const facts = [];
  const add = (name, value) => facts.push(element('dt', name), element('dd', value));
  const step = Math.max(Math.min(ops.length[op], model.makespan / 100), 10) / 10;
  if (hasRun(op)) add('Took', `${timeWords(ops.length[op])} on ${rowWords(model.spans.row[ops.firstSpan[op]])}`);
  add('Started', momentWords(ops.start[op], step));
  add('Submitted', `${momentWords(ops.submitted[op], step)} by ${rowWords(ops.by[op])}`);
  if (ops.bytes[op]) add('Data', `${sizeWords(ops.bytes[op])}, ${rateWords(ops.bytes[op], ops.length[op])}`);
  if (ops.iterations[op]) add('Iterations', countWords(ops.iterations[op]));
  const {copies, uses, names} = model;
  const copy = ops.copy[op];
  if (copy >= 0) {
    add('Copies', sliceWords(copies.buffer[copy], copies.box[copy]));
    add('Direction', `${names[copies.from[copy]] || 'zeros'} \u2192 ${names[copies.to[copy]]}`);
    add('For', copies.isEviction[copy] ? 'an eviction' : names[copies.neededBy[copy]]);
  }
  for (const use of usesOf(op).slice(0, MAX_LISTED)) {
    add(['Names', 'Reads', 'Writes', 'Updates'][uses.mode[use]], sliceWords(uses.buffer[use], uses.box[use]));
  }
  return element('dl', facts);
}

function listOf(title, others, describe) {
  const entries = others.slice(0, MAX_LISTED).map((other, k) => {
    const {why, badge} = describe(other, k);
    return clickable(element('button.entry',
        element('div.line', swatch(colourOf(other.op)), element('span.name', titleOf(other.op)),
                element('span.soft', timeWords(ops.length[other.op])), badge && element('span.badge', badge)),
        element('div.why', why)), () => goTo(other.op));
  });
  const rest = others.length - entries.length;
  return element('div', element('h2', title), entries, !others.length && element('p.soft', 'Nothing'),
                 rest > 0 && element('p.soft', `and ${countWords(rest)} more`));
}

function guide() {
  const pairs = (list) => element('dl', list.map(([keys, action]) =>
    [element('dt', keys.map((key) => [element('kbd', key), ' '])), element('dd', action)]));
  const key = [['copy to a device', colours.up], ['copy to the host', colours.down],
               ['get, put, map, message', colours.hold], ['compile', colours.compile], ['waiting', colours.wait],
               ['allocate, zero, pin', colours.upkeep], ['critical path', colours.critical]];
  return [
    element('div.heading', element('h3', 'Click a task to see what it waited for, and why')),
    element('div.columns',
        element('div', element('h2', 'Colours'),
                element('div.key', key.map(([label, colour]) => element('span', swatch(colour), label)))),
        element('div', element('h2', 'Mouse'), pairs([
          [['wheel'], 'zoom'], [['drag'], 'pan'], [['shift', 'drag'], 'measure'],
          [['double click'], 'zoom to a task']])),
        element('div', element('h2', 'Keys'), pairs([
          [['W', 'A', 'S', 'D'], 'zoom and pan'], [['0', 'F'], 'fit the run, the selection'],
          [['[', ']'], 'walk the critical path'], [['/', 'Enter'], 'search, next match']]))),
  ];
}

function showDetails() {
  const op = view.selected;
  const panel = byId('details');
  panel.scrollTop = 0;
  if (op < 0) return panel.replaceChildren(...guide());
  const {before, after} = view.neighbours;
  const flags = [[Flag.CRITICAL, 'on the critical path'], [Flag.FAILED, 'failed'], [Flag.SKIPPED, 'skipped']];
  panel.replaceChildren(
      element('div.heading', swatch(colourOf(op)), element('h3.name', titleOf(op)),
              element('span.badge', model.names[ops.category[op]]),
              flags.map(([flag, text]) => ops.flags[op] & flag && element('span.badge.alarm', text))),
      element('p', startWords(op, before[0])),
      element('div.columns', factsOf(op),
          listOf('Waited for', before, (other, k) => ({
            why: linkWords(other.links, other.op),
            badge: ops.end[other.op] <= ops.submitted[op] ? 'already done' : !k && 'finished last',
          })),
          listOf('Needed by', after, (other) => ({why: linkWords(other.links, op)}))));
}

// Returns the lines of the tooltip for the item under the pointer.
function tipFor({lane, place: k}) {
  const item = lane.track.items[k];
  const {decisions, activities, names} = model;
  if (lane.table === 'memory') return [`${sizeWords(model.memory.bytes[item])} in use`, 'as planned by then'];
  const lines = [looks[lane.table].label(item)];
  const length = lane.track.ends[k] - lane.track.starts[k];
  if (lane.table === 'decisions') {
    return [...lines, `on ${names[decisions.device[item]]}: ` + (names[decisions.why[item]] ||
        `${sizeWords(decisions.bytes[item])}, of which ${sizeWords(decisions.dirtyBytes[item])} written back`)];
  }
  const op = model[lane.table].operation?.[item] ?? -1;
  if (lane.table !== 'spans') {
    const awaited = lane.table === 'activities' && op >= 0 && nameOf(activities.operation[item]);
    return [...lines, timeWords(length) + (awaited ? `, until ${awaited}` : '')];
  }
  const data = ops.bytes[op] ? ` \u00b7 ${sizeWords(ops.bytes[op])} \u00b7 ${rateWords(ops.bytes[op], ops.length[op])}` : '';
  return [...lines, `${names[ops.category[op]]} \u00b7 ${timeWords(length)}${data}`];
}
