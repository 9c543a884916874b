// Selecting an item, and bringing it into view.

// When the operation at the other end of these links let this one go on. A message does that when
// it leaves, which is before its send has ended.
function releasedAt({op, links}) {
  const {cause, box} = model.links;
  return links.reduce((latest, link) =>
    Math.max(latest, cause[link] === Cause.MESSAGE ? model.messages.sent[box[link]] : ops.end[op]), -Infinity);
}

// Selects an item, or nothing if it is null.
function selectItem(item) {
  const op = item?.table === 'operations' ? item.index : -1;
  view.item = item;
  view.selected = op;
  view.neighbours = op < 0 ? null : {
    before: neighbours(stepsBack(op), stepsBack).sort((a, b) => releasedAt(b) - releasedAt(a)),
    after: neighbours(stepsOn(op), stepsOn).sort((a, b) => ops.start[a.op] - ops.start[b.op]),
  };
  if (!item) view.finding = -1;
  showDetails();
  showMatchCount();
  redraw();
}

const select = (op) => selectItem(op < 0 ? null : operationItem(op));

// The item, and the messages that it carries. They are brought into view together.
function withMessages(item) {
  const messages = item.table === 'operations' ? messagesOf(item.index) : [];
  return messages.length === 1 ? [item, ...messages] : [item];
}

// Whether the item carries a message of which one end cannot be seen.
function hidesAnEnd(item) {
  const message = withMessages(item).find((each) => each.table === 'messages');
  if (!message) return false;
  const {start, end} = intervalOf(message);
  return start < view.from || end > view.to || !lanesOf(message).every(isInSight);
}

// Selects the item and brings it into view. The zoom is kept if it suits, unless `closely` is set.
function goToItem(item, closely = false) {
  selectItem(item);
  const intervals = withMessages(item).map(intervalOf);
  const start = Math.min(...intervals.map((each) => each.start));
  const end = Math.max(...intervals.map((each) => each.end));
  const shown = view.to - view.from;
  const length = Math.max(end - start, SHORTEST_VIEW);
  const isInstant = item.table === 'decisions' || item.table === 'unmatched';
  const suits = isInstant || (!closely && length > shown / 150 && length < shown);
  const width = suits ? shown : length * (item.table === 'ranges' ? 1.1 : closely || length >= shown ? 3 : 12);
  if (!suits || start < view.from || end > view.to) flyTo((start + end - width) / 2, (start + end + width) / 2);
  revealLanes(withMessages(item).flatMap(lanesOf));
  revealTimeline();
}

const goTo = (op, closely = false) => goToItem(operationItem(op), closely);

// Marks the interval that a finding names, and frames it with some of what is around it.
function goToFinding(finding) {
  const item = exampleItem(finding);
  const other = model.examples.other[finding];
  const {start, end} = intervalOf({table: 'examples', index: finding});
  selectItem(item);
  view.finding = finding;
  flyTo(start - (end - start) / 4, end + (end - start) / 4);
  revealLanes([item, ...(other < 0 ? [] : [operationItem(other)])].flatMap(lanesOf));
  revealTimeline();
}

function stepAlongCriticalPath(step) {
  const path = model.critical;
  const at = path.indexOf(view.selected);
  if (path.length) goTo(path[at < 0 ? (step > 0 ? 0 : path.length - 1) : clamp(at + step, 0, path.length - 1)]);
}
