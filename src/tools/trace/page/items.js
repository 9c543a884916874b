// Whatever can be selected or found is an item: {table, index}, where `table` names a table of the
// model. These functions give what all items have.

const operationItem = (op) => ({table: 'operations', index: op});
const isSameItem = (a, b) => Boolean(a && b) && a.table === b.table && a.index === b.index;
const isMessage = (item) => item.table === 'messages' || item.table === 'unmatched';

// The item that a place in a lane's track shows.
function itemAt({lane, place}) {
  const index = lane.track.items[place];
  return lane.table === 'spans' ? operationItem(model.spans.operation[index]) : {table: lane.table, index};
}

function intervalOf({table, index}) {
  const start = model[table].start[index];
  return {start, end: start + (model[table].length?.[index] ?? 0)};
}

function labelOf(item) {
  const {table, index} = item;
  if (table === 'operations') return titleOf(index);
  if (table === 'examples') return 'pause between submissions';
  return isMessage(item) ? messageTitle(item) : looks[table].label(index);
}

function fillOf({table, index}) {
  return table === 'operations' ? colourOf(index) : looks[table]?.fill(index) ?? colours.soft;
}

// The lanes that an item is drawn on. A message has two, and a skipped task has none.
function lanesOf({table, index}) {
  const {messages} = model;
  if (table === 'operations') return hasRun(index) ? [laneOf(index)] : [];
  const rows = table === 'messages' ? [messages.fromRow[index], messages.toRow[index]] : [model[table].row[index]];
  const holdsIt = (lane) => lane.table === table && lane.row === rows[0] && lane.track.items.includes(index);
  return rows.map((row) => lanes.find(holdsIt) ?? laneOfRow.get(row)).filter(Boolean);
}

// The item that a finding's example is about. A pause has no bar, so the example stands for it.
function exampleItem(finding) {
  const {activity, row, operation} = model.examples;
  if (activity[finding] >= 0) return {table: 'activities', index: activity[finding]};
  return row[finding] >= 0 ? {table: 'examples', index: finding} : operationItem(operation[finding]);
}
