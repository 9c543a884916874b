// The run, from the tables that html.c writes. Times are nanoseconds, and -1 is none.

// These must match the enums of run/run.h.
const Kind = {UNSEEN: 0, JOIN: 1, TASK: 2, KERNEL: 3, UPKEEP: 4, TRANSFER: 5, HOLD: 6};
const Cause = {RAW: 0, WAR: 1, WAW: 2, COPY: 3, QUEUE: 4, EVENT: 5, MEMORY: 6, REPLAY: 7, GATE: 8,
               JOIN: 9, MESSAGE: 10};
const Activity = {WAIT: 0, STALL: 1, COMPILE: 2, ALLOCATE: 3, ACCESS: 4};
const Role = {THREAD: 0, PLANNER: 1, WORKER: 2, SERIAL: 3, UP: 4, COMPUTE: 5, DOWN: 6, HELD: 8};
const Flag = {CRITICAL: 1, FAILED: 2, SKIPPED: 4};

// A table becomes one array for each of its fields.
function columns(numbers, fields) {
  const names = fields.split(' ');
  const table = {count: numbers.length / names.length};
  names.forEach((name, column) => {
    const values = table[name] = new Float64Array(table.count);
    for (let k = 0; k < table.count; k++) values[k] = numbers[k * names.length + column];
  });
  return table;
}

function readModel(data) {
  const operations = columns(data.operations, 'id process kind name category flags submitted ' +
      'delay length by firstSpan firstLink linkCount firstUse useCount copy bytes ' +
      'iterations chunk chunks');
  const spans = columns(data.spans, 'row start length operation');
  operations.start = operations.submitted.map((time, k) => time + operations.delay[k]);
  // The analysis counts a receive only from when its message left, and a send only until then.
  // Everywhere else, the page gives the times of the whole bar.
  operations.counted = new Map();
  for (let op = 0; op < operations.count; op++) {
    const span = operations.firstSpan[op];
    if (operations.kind[op] !== Kind.HOLD || span < 0 || spans.length[span] === operations.length[op]) continue;
    operations.counted.set(op, {start: operations.start[op], end: operations.start[op] + operations.length[op]});
    operations.start[op] = spans.start[span];
    operations.length[op] = spans.length[span];
  }
  operations.end = operations.start.map((time, k) => time + operations.length[k]);
  return {
    operations,
    links: columns(data.links, 'from cause buffer box'),
    uses: columns(data.uses, 'buffer mode box'),
    copies: columns(data.copies, 'buffer box from to neededBy isEviction'),
    buffers: columns(data.buffers, 'name shape elementSize'),
    processes: columns(data.processes, 'rank program isComplete'),
    rows: columns(data.rows, 'name process role device'),
    spans,
    activities: columns(data.activities, 'row start length kind name operation wasCached'),
    ranges: columns(data.ranges, 'row start length name depth'),
    decisions: columns(data.decisions, 'row start name category device why bytes dirtyBytes'),
    memory: columns(data.memory, 'process device start bytes'),
    messages: columns(data.messages, 'bytes fromRank fromRow fromOp sent toRank toRow toOp received'),
    unmatched: columns(data.unmatched, 'bytes isSent peer row operation start'),
    names: data.names.map(visible),
    paths: data.paths.map(visible),
    boxes: data.boxes,
    shownRows: data.shownRows,
    critical: data.critical.filter((op) => operations.firstSpan[op] >= 0),
    examples: columns(data.examples, 'start length operation other row activity'),
    terms: new Map(data.terms),
    costs: data.costs,
    costOf: data.costOf,
    report: data.report,
    makespan: Math.max(data.report.makespan_s * 1e9, 1),
  };
}

const model = readModel(JSON.parse(byId('data').textContent));
byId('data').remove();
const ops = model.operations;

const nameOf = (op) => model.names[ops.name[op]];
const categoryOf = (op) => model.names[ops.category[op]];
const countedPart = (op) => ops.counted.get(op) ?? {start: ops.start[op], end: ops.end[op]};
const bufferName = (buffer) => model.names[model.buffers.name[buffer]];
const hasRun = (op) => ops.firstSpan[op] >= 0;
const computes = (op) => ops.kind[op] === Kind.TASK || ops.kind[op] === Kind.KERNEL;
const indices = (first, count) => Array.from({length: count}, (_, k) => first + k);
const linksOf = (op) => indices(ops.firstLink[op], ops.linkCount[op]);
const usesOf = (op) => indices(ops.firstUse[op], ops.useCount[op]);

// These categories are named after a buffer, which alone would not say what happens to it.
const VERBS = new Map([['poison', 'poison'], ['zero', 'zero'], ['fill', 'fill'], ['copy', 'copy to'],
                       ['local', 'local copy of']]);

// The name of an operation, with what tells it from others of that name. `shorten` is applied to
// each name in it.
function titleOf(op, shorten = (name) => name) {
  const name = shorten(nameOf(op));
  const copy = ops.copy[op];
  if (ops.chunks[op]) return `${name} ${ops.chunk[op] + 1}/${ops.chunks[op]}`;
  if (categoryOf(op) === 'merge') return `${name} (merge)`;
  if (VERBS.has(categoryOf(op))) return `${VERBS.get(categoryOf(op))} ${name}`;
  if (ops.kind[op] === Kind.HOLD && ops.useCount[op]) {
    return `${name} of ${shorten(bufferName(model.uses.buffer[ops.firstUse[op]]))}`;
  }
  if (ops.kind[op] !== Kind.TRANSFER || copy < 0) return name;
  return `${name} \u2192 ${model.names[model.copies.to[copy]]}`;
}

function rowWords(row) {
  const rank = model.processes.rank[model.rows.process[row]];
  return (model.processes.count > 1 ? `rank ${rank}: ` : '') + model.names[model.rows.name[row]];
}

// "x[0:8, 4:6]", or "x" for all of it.
function sliceWords(buffer, box) {
  const bounds = box === model.buffers.shape[buffer] ? [] : model.boxes[box];
  const parts = indices(0, bounds.length / 2).map((d) => `${bounds[2 * d]}:${bounds[2 * d + 1]}`);
  return brief(bufferName(buffer)) + (parts.length ? `[${parts.join(', ')}]` : '');
}

// Says what a thread waited for. The call itself is no news, so a get or a flush gives its buffer.
function awaitedWords(op) {
  if (ops.useCount[op] && !computes(op) && nameOf(op).startsWith('weft_')) {
    return `buffer ${sliceWords(model.uses.buffer[ops.firstUse[op]], model.uses.box[ops.firstUse[op]])}`;
  }
  const [last] = awaited(op);
  return last ? titleOf(last.op, brief) : 'earlier work';
}

// The operations that a wait for `op` comes down to, latest first.
const awaited = (op) => neighbours([{op, link: -1}], stepsBack).sort((a, b) => ops.end[b.op] - ops.end[a.op]);

// The links that leave each operation, as `link` and `to` from first[op] up to first[op + 1].
let leaving = null;

function findLeaving() {
  const first = new Uint32Array(ops.count + 2);
  const eachLink = (visit) => {
    for (let op = 0; op < ops.count; op++) {
      const end = ops.firstLink[op] + ops.linkCount[op];
      for (let link = ops.firstLink[op]; link < end; link++) visit(op, link, model.links.from[link]);
    }
  };
  eachLink((op, link, from) => first[from + 2]++);
  for (let k = 2; k < first.length; k++) first[k] += first[k - 1];
  const found = {first, link: new Uint32Array(model.links.count), to: new Uint32Array(model.links.count)};
  eachLink((op, link, from) => {
    found.link[first[from + 1]] = link;
    found.to[first[from + 1]++] = op;
  });
  return found;
}

const stepsBack = (op) => linksOf(op).map((link) => ({op: model.links.from[link], link}));

function stepsOn(op) {
  leaving ??= findLeaving();
  return indices(leaving.first[op], leaving.first[op + 1] - leaving.first[op])
      .map((k) => ({op: leaving.to[k], link: leaving.link[k]}));
}

// Returns the operations that the first steps lead to, each with its links. Joins do no work, so
// the search passes through them.
function neighbours(firstSteps, stepsOf) {
  const found = new Map();
  const passed = new Set();
  const queue = [...firstSteps];
  for (let k = 0; k < queue.length && k < 100000; k++) {
    const step = queue[k];
    if (ops.kind[step.op] > Kind.JOIN) {
      if (!found.has(step.op)) found.set(step.op, []);
      found.get(step.op).push(step.link);
    } else if (!passed.has(step.op)) {
      passed.add(step.op);
      const isPlain = step.link < 0 || model.links.cause[step.link] === Cause.JOIN;
      for (const next of stepsOf(step.op)) {
        queue.push(isPlain ? next : {...next, link: step.link});
      }
    }
  }
  return [...found].map(([other, links]) => ({op: other, links}));
}
