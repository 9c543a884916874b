// The tooltip for what is under the pointer.

function messageTip(item) {
  const [[, route], [, left], [, arrived]] = messageFacts(item);
  return [route, `left at ${left}`, `arrived at ${arrived}`];
}

function operationTip(op) {
  const messages = messagesOf(op);
  return [[categoryOf(op), timeWords(ops.length[op]), ...dataWords(op) ?? []].join(' \u00b7 '),
          ...messages.length === 1 ? messageTip(messages[0]) : [], model.terms.get(categoryOf(op))];
}

// Returns a title and further lines, or null if there is nothing to say.
function tipFor({arrow, lane, place}) {
  if (arrow && isMessage(arrow.item)) return ['message', ...messageTip(arrow.item)];
  if (arrow) return [`${titleOf(arrow.to, brief)} waited for ${titleOf(arrow.from, brief)}`, linkWords(arrow.links, arrow.from)];
  if (place === undefined) {
    return lane.isFolded || !lane.table ? null : [lane.row >= 0 ? rowWords(lane.row) : lane.label, laneMeaning(lane)];
  }
  const item = itemAt({lane, place});
  const {table, index} = item;
  if (table === 'memory') return [`${sizeWords(model.memory.bytes[index])} in use`, 'as planned by then'];
  if (table === 'operations') return [titleOf(index), ...operationTip(index)];
  if (table === 'decisions') return [labelOf(item), decisionWords(index)];
  const op = model[table].operation?.[index] ?? -1;
  return [labelOf(item), timeWords(model[table].length[index]) + (op >= 0 ? `, for ${awaitedWords(op)}` : '')];
}

function showTip(event) {
  const tip = byId('tip');
  const [title, ...lines] = (view.hovered && tipFor(view.hovered)) ?? [];
  tip.hidden = title === undefined;
  if (tip.hidden) return;
  tip.replaceChildren(element('h3', title), ...lines.filter(Boolean).map((line) => element('div.soft', unbroken(line))));
  // It is measured at the left edge, where nothing makes its lines wrap.
  styled(tip, {left: '0'});
  const {clientWidth, clientHeight} = document.documentElement;
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < clientHeight;
  styled(tip, {left: `${Math.max(Math.min(event.clientX + 14, clientWidth - tip.offsetWidth - 8), 0)}px`,
               top: `${fitsBelow ? event.clientY + 18 : Math.max(event.clientY - 10 - tip.offsetHeight, 0)}px`});
}
