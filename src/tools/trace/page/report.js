// The report beside the timeline: what `weft-trace report --json` gives.

const MAX_ROWS = 14;

function warnings(report) {
  const texts = model.paths.filter((path, k) => !model.processes.isComplete[k]).map((path) =>
    `${path} is incomplete: the program was killed or did not close its context, or the disk was full.`);
  if (report.dropped_records || report.dropped_dependencies) {
    texts.push(`The trace has dropped ${counted(report.dropped_records, 'record', 'records')} and ` +
        `${counted(report.dropped_dependencies, 'dependency', 'dependencies')}.`);
  }
  if (report.unmatched_messages) {
    texts.push(`${counted(report.unmatched_messages, 'send or receive is', 'sends and receives are')} unmatched: ` +
        'the other end is in none of these files. Give weft-trace the files of all ranks, or else the critical ' +
        'path and the findings miss what the other ranks did.');
  }
  if (report.failed || report.skipped) {
    texts.push(`${counted(report.failed, 'operation', 'operations')} failed, and ` +
        `${counted(report.skipped, 'task was', 'tasks were')} skipped.`);
  }
  return texts.map((text) => element('p.card.warning', text));
}

function figures(report) {
  const card = (label, value, note) =>
    element('div.card', element('small', label), element('b', value), element('small', note));
  const hasMessages = report.messages > 0 || report.unmatched_messages > 0;
  return element('div.figures',
      card('Makespan', secondsWords(report.makespan_s), counted(report.tasks, 'task', 'tasks')),
      card('Critical path', secondsWords(report.critical_path_s),
           `${shareWords(report.critical_path_s, report.makespan_s)} of the makespan`),
      card('Work over span', report.work_over_span.toFixed(2), `${secondsWords(report.work_s)} of work`),
      (report.overlap || !hasMessages) &&
          card('Overlap', report.overlap ? shareWords(report.overlap_limit_s, report.overlap_s) : '\u2013',
               report.overlap ? 'of its limit' : 'nothing was copied'),
      hasMessages && card('Messages', countWords(report.messages), report.unmatched_messages ?
          `and ${countWords(report.unmatched_messages)} unmatched` : sizeWords(report.message_bytes)));
}

function findings(report) {
  if (!report.findings.length) {
    return element('p.card.soft', 'None: nothing that weft-trace knows of costs 5% of this run.');
  }
  return report.findings.map((finding, k) => element('div.card.finding',
      element('h3', finding.title),
      element('div.cost', `up to ${secondsWords(finding.cost_s)}, ` +
          `${shareWords(finding.cost_s, report.makespan_s)} of the run`),
      element('p', unbroken(finding.evidence)), element('p.advice', unbroken(finding.advice)),
      clickable(element('button', 'Show in the timeline'), () => {
        addToHistory();
        goToFinding(k);
      })));
}

// Each row is a list of cells, and may have an `action`. Its first cell is then a button, so that
// the keyboard can reach it.
function table(kind, headings, rows) {
  const made = rows.slice(0, MAX_ROWS).map((row) => {
    const line = element(row.action ? 'tr.live' : 'tr', row.cells.map((cell, k) =>
      element('td', row.action && !k ? element('button', cell) : cell)));
    return row.action ? clickable(line, row.action) : line;
  });
  const rest = rows.length - made.length;
  return [element(kind, headings && element('tr', headings.map((text) => element('th', text))), made),
          rest > 0 && element('p.soft', `and ${countWords(rest)} more`)];
}

function named(name, colour) {
  const made = element('div.line', colour && swatch(colour), element('span.name', name));
  made.title = name;
  return made;
}

function timeSpent(report) {
  const fills = {compute: colours.kernels[0], copy: colours.up, host_access: colours.hold,
                 message: colours.kernels[3], compile: colours.compile, memory: colours.upkeep,
                 submitter: colours.kernels[2], latency: colours.kernels[5], tracing: colours.soft};
  const parts = report.time_spent.filter((part) => part.time_s > report.makespan_s / 200)
      .sort((a, b) => b.time_s - a.time_s);
  return [
    element('div.stack', parts.map((part) => styled(element('div'),
        {flex: part.time_s / report.makespan_s, background: fills[part.on]}))),
    table('table.wide', null, parts.map((part) => ({cells: [
      named(part.description, fills[part.on]), secondsWords(part.time_s),
      shareWords(part.time_s, report.makespan_s)]}))),
  ];
}

function criticalPath(report) {
  const groups = groupBy(model.critical.length, (k) => `${ops.category[model.critical[k]]} ${nameOf(model.critical[k])}`);
  const rows = [...groups.values()].map((steps) => {
    const first = model.critical[steps[0]];
    const time = steps.reduce((sum, k) => sum + countedPart(model.critical[k]).end - countedPart(model.critical[k]).start, 0);
    return {time, action: () => goTo(first), cells: [
      named(ops.chunks[first] || ops.kind[first] === Kind.HOLD ? nameOf(first) : titleOf(first), colourOf(first)), countWords(steps.length), timeWords(time),
      shareWords(time, report.critical_path_s * 1e9)]};
  });
  return table('table', ['', 'steps', 'time', 'share'], rows.sort((a, b) => b.time - a.time));
}

// A second click ends the search. Enter on the row goes to the next match, as it does elsewhere.
const toggleSearch = (name) => (event) => {
  const isActive = byId('search').value === name;
  if (isActive && event?.detail === 0) return stepThroughMatches(1);
  searchFor(isActive ? '' : name);
  revealTimeline();
};

function kernels(report) {
  return table('table', ['', 'runs', 'time', 'bandwidth'], report.kernels.map((kernel) => {
    const name = visible(kernel.name);
    const hasTwin = report.kernels.length < 1000 &&
        report.kernels.some((other) => other !== kernel && other.name === kernel.name);
    const detail = kernel.category === 'merge' || kernel.category === 'check' ? kernel.category : kernel.device;
    return {action: toggleSearch(name), cells: [
      named(hasTwin ? `${name} (${visible(detail)})` : name, colourOfKernel(name)), countWords(kernel.runs),
      secondsWords(kernel.time_s), rateWords(kernel.bytes, kernel.time_s * 1e9)]};
  }));
}

function buffers(report) {
  const hasPeers = report.buffers.some((buffer) => buffer.bytes_peer);
  const size = (bytes) => bytes ? sizeWords(bytes) : '\u2013';
  return table('table', ['', 'up', 'down', hasPeers ? 'peer' : 'evicted'], report.buffers.map((buffer) => ({
    action: toggleSearch(visible(buffer.name)),
    cells: [named(visible(buffer.name)), size(buffer.bytes_up), size(buffer.bytes_down),
            size(hasPeers ? buffer.bytes_peer : buffer.bytes_evicted)],
  })));
}

function rowLoads(report) {
  return table('table', ['', 'busy', 'idle', ''], report.rows.filter((row) => row.busy_s || report.rows.length <= MAX_ROWS).map((row) => ({cells: [
    named((report.ranks > 1 ? `${row.rank}: ` : '') + visible(row.name)),
    secondsWords(row.busy_s), secondsWords(row.idle_s),
    element('div.meter', styled(element('div'), {width: `${100 * row.busy_s / report.makespan_s}%`}))]})));
}

function showReport() {
  const {report} = model;
  const section = (title, isShown, make) => isShown && element('section', element('h2', title), make(report));
  byId('report').replaceChildren(element('div', warnings(report), figures(report),
      section('Overlap', report.overlap, () => element('p', unbroken(report.overlap))),
      section('Where the time went', report.makespan_s, timeSpent),
      section('Findings', true, findings),
      section('Critical path', model.critical.length, criticalPath),
      section('Tasks and kernels', report.kernels.length, kernels),
      section('Roofline', report.roofline.length, rooflines),
      section('Fusion and tiling', report.loops.length, loops),
      section('Gradients', report.gradients.length, gradients),
      section('Buffers', report.buffers.length, buffers),
      section('Rows', report.rows.length, rowLoads),
      section('Terms', true, terms)));
}
