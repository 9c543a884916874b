// The messages between ranks. One whose other end is in none of the files is "unmatched".

model.messages.start = model.messages.sent;
model.messages.length = model.messages.received.map((time, k) => time - model.messages.sent[k]);

// For each operation that carries messages, those messages as items.
const carried = new Map();

function noteCarrier(op, item) {
  if (op < 0) return;
  if (!carried.has(op)) carried.set(op, []);
  carried.get(op).push(item);
}

for (let index = 0; index < model.messages.count; index++) {
  for (const op of new Set([model.messages.fromOp[index], model.messages.toOp[index]])) {
    noteCarrier(op, {table: 'messages', index});
  }
}
for (let index = 0; index < model.unmatched.count; index++) {
  noteCarrier(model.unmatched.operation[index], {table: 'unmatched', index});
}

const messagesOf = (op) => carried.get(op) ?? [];

// Returns both kinds of message in one form. A time that is not known is null.
function readMessage({table, index}) {
  if (table === 'messages') {
    const {bytes, fromRank, toRank, sent, received, fromOp, toOp} = model.messages;
    return {bytes: bytes[index], from: fromRank[index], to: toRank[index], sent: sent[index],
            received: received[index], sender: fromOp[index], receiver: toOp[index]};
  }
  const {bytes, isSent, peer, row, operation, start} = model.unmatched;
  const own = model.processes.rank[model.rows.process[row[index]]];
  return isSent[index] ?
      {bytes: bytes[index], from: own, to: peer[index], sent: start[index], received: null,
       sender: operation[index], receiver: -1} :
      {bytes: bytes[index], from: peer[index], to: own, sent: null, received: start[index],
       sender: -1, receiver: operation[index]};
}

function messageTitle(item) {
  const {from, to} = readMessage(item);
  return `message from rank ${from} to rank ${to}`;
}

// Returns pairs of a name and a value.
function messageFacts(item) {
  const {bytes, from, to, sent, received} = readMessage(item);
  const isMatched = item.table === 'messages';
  const moment = (time) => time === null ? 'a time that is not in these files' :
      momentNear(time, isMatched ? {start: sent, end: received} : {start: time - 1e5, end: time});
  return [['Message', `rank ${from} \u2192 rank ${to}, ${sizeWords(bytes)}`],
          ['Left at', moment(sent)],
          ['Arrived at', moment(received) + (isMatched ? `, ${timeWords(received - sent)} later` : '')]];
}
