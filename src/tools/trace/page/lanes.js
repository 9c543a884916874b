// The timeline's swimlanes, called lanes here: the items of each, in order of time, and its place.

const LANE_HEIGHT = 26;
const GROUP_HEIGHT = 24;
const MEMORY_HEIGHT = 40;

// A track holds items of a table, and lets any interval be drawn without visiting each item. For
// each item, `reach` is the latest end so far, and `busy` is the total length of the items
// before it.
function makeTrack(table, items) {
  const starts = Float64Array.from(items, (item) => table.start[item]);
  const ends = Float64Array.from(items, (item) => table.start[item] + (table.length?.[item] ?? 0));
  const reach = new Float64Array(items.length);
  const busy = new Float64Array(items.length + 1);
  for (let k = 0; k < items.length; k++) {
    reach[k] = k ? Math.max(reach[k - 1], ends[k]) : ends[k];
    busy[k + 1] = busy[k] + ends[k] - starts[k];
  }
  return {items, starts, ends, reach, busy};
}

function groupBy(count, keyOf) {
  const groups = new Map();
  for (let k = 0; k < count; k++) {
    const key = keyOf(k);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(k);
  }
  return groups;
}

const filterTrack = (lane, keeps) => makeTrack(model[lane.table], lane.track.items.filter(keeps));

// A track of the parts of these holds that the critical path counts.
function countedTrack(spans) {
  const parts = spans.map((span) => countedPart(model.spans.operation[span]));
  return makeTrack({start: parts.map((part) => part.start), length: parts.map((part) => part.end - part.start)},
                   indices(0, parts.length));
}

function makeLanes() {
  const {rows, spans, activities, ranges, decisions, memory, processes} = model;
  const byRow = (table) => groupBy(table.count, (k) => table.row[k]);
  const held = {spans: byRow(spans), activities: byRow(activities), ranges: byRow(ranges),
                decisions: byRow(decisions)};
  const memories = groupBy(memory.count, (k) => `${memory.process[k]} ${memory.device[k]}`);
  const lanes = [];
  let group = null;
  const add = (table, label, items, row, leastHeight = LANE_HEIGHT) => {
    items.sort((a, b) => model[table].start[a] - model[table].start[b]);
    lanes.push({table, label, row, leastHeight, group, track: makeTrack(model[table], items)});
  };

  const groups = groupBy(model.shownRows.length, (k) => {
    const row = model.shownRows[k];
    const isProgram = rows.role[row] <= Role.PLANNER || rows.role[row] === Role.HELD;
    return `${rows.process[row]} ${isProgram ? -1 : rows.device[row]}`;
  });
  for (const [key, members] of groups) {
    const [process, device] = key.split(' ').map(Number);
    const deviceName = device < 0 ? 'program' : model.names[device];
    const rank = processes.count > 1 ? `rank ${processes.rank[process]} \u00b7 ` : '';
    group = {label: rank + deviceName, leastHeight: GROUP_HEIGHT};
    lanes.push(group);
    const isUnused = (row) => rows.role[row] === Role.WORKER && !held.spans.has(row);
    const all = members.map((k) => model.shownRows[k]);
    const unused = all.filter(isUnused).length;
    if (unused > 2) lanes.at(-1).label += `, where ${unused} more workers ran nothing`;
    for (const row of all.filter((each) => unused <= 2 || !isUnused(each))) {
      const label = model.names[rows.name[row]].replace(`${deviceName} `, '');
      const first = lanes.length;
      const own = (table) => held[table].get(row) ?? [];
      const doings = own('activities').filter((k) => activities.kind[k] !== Activity.ACCESS);
      if (own('spans').length || rows.role[row] > Role.PLANNER) add('spans', label, own('spans'), row);
      if (own('decisions').length) add('decisions', label, own('decisions'), row);
      const depths = groupBy(own('ranges').length, (k) => ranges.depth[own('ranges')[k]]);
      for (const depth of [...depths.keys()].sort((a, b) => a - b).slice(0, 16)) {
        add('ranges', label, depths.get(depth).map((k) => own('ranges')[k]), row);
      }
      if (doings.length || lanes.length === first) add('activities', label, doings, row);
      for (const lane of lanes.slice(first + 1)) lane.label = '';
    }
    // If the CPU ran nothing, the host's memory is shown in the program's group.
    const host = `${process} ${model.names.indexOf('cpu')}`;
    const samples = device >= 0 ? memories.get(key) : !groups.has(host) && memories.get(host);
    if (samples) {
      add('memory', device < 0 ? 'host memory' : 'memory', samples, -1, MEMORY_HEIGHT);
      lanes.at(-1).peak = samples.reduce((peak, k) => Math.max(peak, memory.bytes[k]), 1);
    }
  }

  for (const lane of lanes.filter((each) => each.table === 'spans')) {
    lane.critical = filterTrack(lane, (span) => ops.flags[spans.operation[span]] & Flag.CRITICAL);
    lane.underline = rows.role[lane.row] === Role.HELD ? countedTrack(lane.critical.items) : lane.critical;
  }
  return lanes;
}

const lanes = makeLanes();

// If there are few lanes, they grow to fill the room. The lanes in `folded` share one line, which
// the first of them stands for. Returns the total height.
function layOutLanes(room, folded) {
  const least = lanes.reduce((sum, lane) => sum + lane.leastHeight, 0);
  let top = 0;
  let wasFolded = false;
  for (const lane of lanes) {
    lane.top = top;
    lane.isFolded = folded.has(lane);
    lane.height = lane.isFolded ? (wasFolded ? 0 : GROUP_HEIGHT) :
        Math.floor(lane.leastHeight * (lane.table ? clamp(room / least, 1, 1.5) : 1));
    wasFolded = lane.isFolded;
    top += lane.height;
  }
  return top;
}

// For each row, the lane of its operations, or else its last lane.
const laneOfRow = new Map([...lanes, ...lanes.filter((lane) => lane.table === 'spans')]
    .map((lane) => [lane.row, lane]));
const laneOf = (op) => laneOfRow.get(model.spans.row[ops.firstSpan[op]]);
