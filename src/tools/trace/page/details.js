// The panel under the timeline: what the selected item is, what it waited for, and why.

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
  }[cause[link]] ?? 'a join, which lets one dependency stand for many';
}

function linkWords(links, from) {
  const copy = ops.copy[from];
  const words = links.filter((link) => link >= 0).map((link) => model.links.cause[link] === Cause.COPY && copy >= 0 ?
      `a copy of ${sliceWords(model.copies.buffer[copy], model.copies.box[copy])}` : causeWords(link));
  return [...new Set(words)].slice(0, 4).join('; ');
}

// Says how the time of a send or a receive divides around its message.
function carrierWords(op, item) {
  const {from, to, sent, received, sender} = readMessage(item);
  const moments = [ops.start[op], sent, received, ops.end[op]];
  const between = (a, b) => timeWords(Math.max(Math.min(moments[b], ops.end[op]) - Math.max(moments[a], ops.start[op]), 0));
  if (op === sender) {
    return `Its message left for rank ${to} after ${between(0, 1)}, and it kept the data for ${between(1, 3)} more.`;
  }
  const rest = `It ended ${between(2, 3)} after the message had arrived.`;
  if (sent === null || sent <= ops.start[op]) return `It waited ${between(0, 2)} for a message from rank ${from}. ${rest}`;
  return `It waited ${between(0, 1)} for rank ${from} to send, and ${between(1, 2)} for the message to travel. ${rest}`;
}

// Says what kept the operation from starting sooner.
function startWords(op) {
  if (ops.flags[op] & Flag.SKIPPED) return 'It was skipped, because what it reads is spoiled.';
  if (ops.kind[op] === Kind.HOLD && messagesOf(op).length === 1) return carrierWords(op, messagesOf(op)[0]);
  const last = view.neighbours.before.find((other) => model.links.cause[other.links[0]] !== Cause.MESSAGE);
  const waited = last && ops.end[last.op] > ops.submitted[op];
  const ready = waited ? ops.end[last.op] : ops.submitted[op];
  const delay = timeWords(Math.max(ops.start[op] - ready, 0));
  const reason = waited ? `${titleOf(last.op, brief)} had finished` : 'it was submitted';
  const {spans} = model;
  const ahead = ops.firstSpan[op] - 1;
  if (ops.kind[op] !== Kind.HOLD && ahead >= 0 && spans.row[ahead] === spans.row[ahead + 1] &&
      spans.start[ahead] + spans.length[ahead] > ready) {
    return `It was ready when ${reason}, and then queued for ${delay}: ` +
        `${rowWords(spans.row[ahead])} was busy, last with ${titleOf(spans.operation[ahead], brief)}.`;
  }
  return `It started ${delay} after ${reason}.`;
}

const factList = (facts) => element('dl', facts.map(([name, value]) => [element('dt', name), element('dd', unbroken(value))]));

function factsOf(op) {
  const facts = [];
  const add = (name, value) => facts.push([name, value]);
  const step = Math.max(Math.min(ops.length[op], model.makespan / 100), 10) / 10;
  if (messagesOf(op).length === 1) facts.push(...messageFacts(messagesOf(op)[0]));
  if (hasRun(op)) add('Took', `${timeWords(ops.length[op])} on ${rowWords(model.spans.row[ops.firstSpan[op]])}`);
  if (ops.flags[op] & Flag.CRITICAL && ops.counted.has(op)) {
    add('Critical', `${timeWords(countedPart(op).end - countedPart(op).start)} of that, which is underlined`);
  }
  add('Started', momentWords(ops.start[op], step));
  add('Submitted', `${momentWords(ops.submitted[op], step)} by ${rowWords(ops.by[op])}`);
  if (dataWords(op)) add('Data', dataWords(op).join(', '));
  if (ops.iterations[op]) add('Iterations', countWords(ops.iterations[op]));
  facts.push(...costFacts(op));
  const {copies, uses, names} = model;
  const copy = ops.copy[op];
  if (copy >= 0) {
    add('Copies', sliceWords(copies.buffer[copy], copies.box[copy]));
    add('Direction', `${names[copies.from[copy]] || 'zeros'} \u2192 ${names[copies.to[copy]]}`);
    add('For', copies.isEviction[copy] ? 'an eviction' : brief(names[copies.neededBy[copy]]));
  }
  for (const use of usesOf(op).slice(0, MAX_LISTED)) {
    add(['Names', 'Reads', 'Writes', 'Updates'][uses.mode[use]], sliceWords(uses.buffer[use], uses.box[use]));
  }
  return factList(facts);
}

// An operation's bytes and their rate, or null. A hold moves nothing by itself, so it has no rate.
function dataWords(op) {
  if (!ops.bytes[op] || messagesOf(op).length) return null;
  return [sizeWords(ops.bytes[op]), ...(ops.kind[op] === Kind.HOLD ? [] : [rateWords(ops.bytes[op], ops.length[op])])];
}

// Each entry has an `item`, and may have a `why` and a `badge`.
function listOf(title, all, entryOf) {
  const entries = all.slice(0, MAX_LISTED).map(entryOf).map(({item, why, badge}) => {
    const {start, end} = intervalOf(item);
    return clickable(element('button.entry',
        element('div.line', swatch(fillOf(item)), titled('span.name', labelOf(item)),
                item.table !== 'unmatched' && element('span.soft.amount', timeWords(end - start))),
        element('div.why', badge && [element('span.badge', badge), ' '], unbroken(why ?? ''))), () => goToItem(item));
  });
  const rest = all.length - entries.length;
  return element('div', element('h2', title), entries, !all.length && element('p.soft', 'Nothing'),
                 rest > 0 && element('p.soft', `and ${countWords(rest)} more`));
}

// A neighbour that is reached through a message is listed as that message, which leads on to it.
function neighbourEntry({op, links}, from) {
  const message = links.find((link) => model.links.cause[link] === Cause.MESSAGE);
  return {item: message === undefined ? operationItem(op) : {table: 'messages', index: model.links.box[message]},
          why: linkWords(links, from)};
}

// The panels below return a `sentence`, `columns`, and perhaps `badges` and a `term` to explain.

function operationPanel(op) {
  const {before, after} = view.neighbours;
  const flags = [[Flag.CRITICAL, 'on the critical path'], [Flag.FAILED, 'failed'], [Flag.SKIPPED, 'skipped']];
  return {
    badges: [element('span.badge', categoryOf(op)),
             ...flags.map(([flag, text]) => ops.flags[op] & flag && element('span.badge.alarm', text))],
    sentence: startWords(op),
    term: categoryOf(op),
    columns: [factsOf(op),
              listOf('Waited for', before, (other, k) => ({
                ...neighbourEntry(other, other.op),
                badge: releasedAt(other) <= ops.submitted[op] ? 'already done' : !k && 'finished last',
              })),
              listOf('Needed by', after, (other) => neighbourEntry(other, op))],
  };
}

function intervalFacts(item) {
  const interval = intervalOf(item);
  const row = rowWords(model[item.table].row[item.index]);
  return factList([['Took', `${timeWords(interval.end - interval.start)} on ${row}`],
                   ['Started', momentNear(interval.start, interval)], ['Ended', momentNear(interval.end, interval)]]);
}

function activityPanel(item) {
  const {kind, operation, wasCached} = model.activities;
  const op = operation[item.index];
  const sentence = {
    [Activity.WAIT]: `The program waited for ${op < 0 ? 'earlier work' : awaitedWords(op)}.`,
    [Activity.STALL]: 'Weft held the submitting thread back.',
    [Activity.COMPILE]: wasCached[item.index] ? 'Weft loaded this code from its cache.' : 'Weft compiled this code.',
    [Activity.ALLOCATE]: 'Weft allocated memory.',
  }[kind[item.index]];
  // A get is itself a hold, which starts when the wait ends. The cause is what that hold follows.
  const isOwnHold = op >= 0 && ops.kind[op] === Kind.HOLD && ops.name[op] === model.activities.name[item.index];
  const causes = op < 0 ? null : !isOwnHold ? awaited(op) :
      neighbours(stepsBack(op), stepsBack).sort((a, b) => ops.end[b.op] - ops.end[a.op]);
  const {start, end} = intervalOf(item);
  const ready = causes?.length ? ops.end[causes[0].op] : -Infinity;
  const wake = ready > start && ready < end ?
      ` It went on ${timeWords(end - ready)} after ${titleOf(causes[0].op, brief)} had finished.` : '';
  return {sentence: sentence + wake, columns: [intervalFacts(item), causes && listOf('Waited for', causes, (other, k) => ({
    ...neighbourEntry(other, other.op),
    badge: ops.end[other.op] <= start ? 'already done' : !k && 'finished last',
  }))]};
}

function messagePanel(item) {
  const {sender, receiver} = readMessage(item);
  const end = (title, op) => op >= 0 && hasRun(op) &&
      listOf(title, [op], () => ({item: operationItem(op), why: `on ${rowWords(model.spans.row[ops.firstSpan[op]])}`}));
  return {sentence: item.table === 'unmatched' && 'Its other end is in none of the files.',
          columns: [factList(messageFacts(item)), end('Sent by', sender), end('Received by', receiver)]};
}

function pausePanel(item) {
  const next = model.examples.operation[item.index];
  // A submission that is cut into pieces is a join, which follows those pieces.
  const pieces = next < 0 ? [] : awaited(next).reverse();
  return {sentence: 'The run waited for this thread, which was in its own code or submitting.',
          columns: [intervalFacts(item), listOf('Submitted next', pieces, ({op}) => ({item: operationItem(op)}))]};
}

function decisionWords(index) {
  const {device, why, bytes, dirtyBytes} = model.decisions;
  return `on ${model.names[device[index]]}: ` + (model.names[why[index]] ||
      `${sizeWords(bytes[index])}, of which ${sizeWords(dirtyBytes[index])} written back`);
}

const PANELS = {
  operations: (item) => operationPanel(item.index),
  activities: activityPanel,
  messages: messagePanel,
  unmatched: messagePanel,
  examples: pausePanel,
  ranges: (item) => ({sentence: 'The program named this range with weft_trace_begin.', columns: [intervalFacts(item)]}),
  decisions: (item) => ({sentence: `Decided ${decisionWords(item.index)}`,
                         columns: [factList([['At', momentWords(intervalOf(item).start, 1000)]])]}),
};

function showDetails() {
  const {item} = view;
  const panel = byId('details');
  // The entry that had the focus is about to go, and Tab should carry on from here.
  if (panel.contains(document.activeElement)) panel.focus({preventScroll: true});
  panel.scrollTop = 0;
  if (!item) return panel.replaceChildren(...guide());
  const {badges, sentence, term, columns} = PANELS[item.table](item);
  const close = clickable(element('button.close', '\u00d7'), () => selectItem(null));
  close.title = close.ariaLabel = 'Select nothing';
  panel.replaceChildren(element('div',
      element('div.heading', swatch(fillOf(item)), titled('h3.name', labelOf(item)), badges, close),
      sentence && element('p', unbroken(sentence)),
      element('div.columns', columns),
      model.terms.has(term) && element('p.soft.term', model.terms.get(term))));
}
