// What the compiler knew: the rates of kernels, what was fused and tiled, and gradients.

const MAX_CARDS = 6;
const MAX_POINTS = 24;

const flopWords = (flops, after = '') => scaled(flops, 1000, ['', 'k', 'M', 'G', 'T', 'P'].map((k) => `${k}flop${after}`));
const intensityWords = (group) => `${Number(intensityOf(group).toPrecision(3))} flop/B`;
const limitWords = (group) => `${shareWords(group.fraction_of_limit, 1)} of the ${group.limit} limit`;
const amount = (text) => element('span.amount', text);

function countedFlops(count, flops) {
  return count === 'unknown' ? 'an unknown number of flop' : `${count === 'rough' ? 'about ' : ''}${flopWords(flops)}`;
}

// The last part of the path, and the line. The tooltip has the whole path.
function sourceOf({file, line}) {
  return file && Object.assign(element('span.source', `${visible(file).split('/').pop()}:${line}`),
                               {title: `${visible(file)}:${line}`});
}

const operationWith = ({rank, id}) =>
  ops.id.findIndex((each, op) => each === id && model.processes.rank[ops.process[op]] === rank);

const linkToExample = (entry, ...content) => clickable(element('button.line', content), () => {
  addToHistory();
  goTo(operationWith(entry));
});

// Shows the first few, and makes the others only when they are asked for.
function cardsOf(all, make) {
  if (all.length <= MAX_CARDS + 1) return all.map(make);
  const shown = all.slice(0, 20 * MAX_CARDS);
  const rest = element('details', element('summary', `${countWords(shown.length - MAX_CARDS)} more`));
  rest.addEventListener('toggle', () => rest.append(...shown.map(make).slice(MAX_CARDS)), {once: true});
  return [...all.slice(0, MAX_CARDS).map(make), rest];
}

function memberLine(member, isNamed) {
  const launches = Math.max(member.launches, 1);
  return element('p.soft', isNamed && `${brief(visible(member.name))}${member.file ? ' at ' : ''}`, sourceOf(member),
      (isNamed || member.file) && ': ', `${counted(member.launches, 'launch', 'launches')} of `,
      amount(sizeWords(member.bytes / launches)),
      member.count && [' and ', amount(countedFlops(member.count, member.flops / launches))]);
}

function groupCard(group, k) {
  const number = styled(element('span.number', `${k + 1}`), {background: colourOf(operationWith(group))});
  const rates = [rateWords(group.bytes, group.time_s * 1e9),
                 ...(isPlotted(group) ? [flopWords(group.flops_per_s, '/s'), intensityWords(group)] : [])];
  const rest = group.members.length - MAX_CARDS;
  return element('div.card.known.rated',
      linkToExample(group, number, titled('h3.name', visible(group.name)), element('span.soft.amount', secondsWords(group.time_s))),
      element('p', `${group.manner} on ${brief(visible(group.device))}: `, rates.map((text, n) => [n && ', ', amount(text)])),
      group.limit && element('div.reached',
          element('div.meter', styled(element('div'), {width: `${Math.min(100 * group.fraction_of_limit, 100)}%`})),
          amount(limitWords(group))),
      group.members.slice(0, MAX_CARDS).map((member) => memberLine(member, group.members.length > 1)),
      rest > 0 && element('p.soft', `and ${countWords(rest)} more`));
}

function limitsSentence(device, limits) {
  if (!limits) return `To measure the limits of ${device}, run the program with WEFT_ROOFLINE=1.`;
  if ('error' in limits) return `${device} could not be measured: ${visible(limits.error)}`;
  return [`${device} reaches `, amount(rateWords(limits.memory_bytes_per_s, 1e9)), ' in memory and ',
          amount(rateWords(limits.cache_bytes_per_s, 1e9)), ' in a cache, and ',
          amount(flopWords(limits.single_flops_per_s, '/s')), ' in single and ',
          amount(flopWords(limits.double_flops_per_s, '/s')), ' in double precision.'];
}

function rooflines(report) {
  const numbered = report.roofline.map((group, k) => ({group, number: k + 1}));
  const plots = [...new Set(report.roofline.map((group) => group.device))].slice(0, MAX_ROWS).map((device) => {
    const limits = report.limits.find((each) => each.device === device);
    // Kernels that took next to no time would only stretch the axes.
    const points = numbered.filter(({group}) => group.device === device && isPlotted(group))
        .filter(({group}, k, all) => k < MAX_POINTS && group.time_s >= all[0].group.time_s / 100);
    return element('div.plot',
        points.length && rooflinePlot(visible(device), points, limits?.memory_bytes_per_s ? limits : undefined),
        element('p.soft', limitsSentence(brief(visible(device)), limits)));
  });
  return [plots, cardsOf(report.roofline, groupCard)];
}

function obstacleLine(entry, obstacle) {
  const quoted = (name) => `'${brief(visible(name))}'`;
  const cause = 'wait' in obstacle ? `The program waited in ${quoted(obstacle.wait)}` :
      'by' in obstacle && `${entry.applied ? 'Ended' : 'Prevented'} by ${quoted(obstacle.by)}`;
  const why = visible(obstacle.why);
  return element('p.obstacle', cause, obstacle.file && [' at ', sourceOf(obstacle)],
      cause ? `: ${why}` : why.charAt(0).toUpperCase() + why.slice(1),
      entry.obstacles.length > 1 && element('span.soft', ` (${counted(obstacle.times, 'time', 'times')})`));
}

function loopCard(entry) {
  const word = entry.kind === 'tiling' ? 'tiled' : 'fused';
  const depth = Number((entry.submissions / entry.times).toPrecision(3));
  const rest = entry.obstacles.length - MAX_CARDS;
  return element('div.card.known.loop',
      linkToExample(entry, element(entry.applied ? 'span.badge.applied' : 'span.badge', entry.applied ? word : `not ${word}`),
                    element('h3', entry.names.slice(0, MAX_POINTS).map((name) => brief(visible(name))).join(entry.applied ? ' + ' : ', '))),
      element('p.soft', `${entry.recorded ? 'replayed' : 'live'} on ${brief(visible(entry.device))}, ` +
          counted(entry.times, 'time', 'times') + (entry.applied && entry.times ? `, with ${depth} submissions each` : '')),
      entry.obstacles.slice(0, MAX_CARDS).map((obstacle) => obstacleLine(entry, obstacle)),
      rest > 0 && element('p.soft', `and ${countWords(rest)} more`));
}

const loops = (report) => cardsOf(report.loops, loopCard);

function gradientCard(gradient) {
  const name = (first, count) => `'${brief(visible(first))}'${count > 1 ? ' and others' : ''}`;
  const phases = ['forward', 'recomputed', 'reverse'].map((phase, k) =>
    ({phase, time: gradient[`${phase}_s`], steps: gradient[`${phase}_steps`], colour: [colours.kernels[0], colours.up, colours.kernels[2]][k]}));
  const time = phases.reduce((sum, each) => sum + each.time, 0);
  const isCut = gradient.whole_tape_bytes > gradient.tape_bytes;
  return element('div.card.known.gradient',
      element('h3', `${name(gradient.output, gradient.outputs)} with respect to ${name(gradient.input, gradient.inputs)}`),
      element('p.soft', counted(gradient.runs, 'run', 'runs')),
      element('div.stack', phases.filter((each) => each.time).map((each) =>
        styled(element('div'), {flex: each.time / time, background: each.colour}))),
      table('table', ['', 'steps', 'time', 'share'], phases.map((each) => ({cells: [
        named(each.phase, each.colour), countWords(each.steps), secondsWords(each.time), shareWords(each.time, time)]}))),
      element('p', unbroken(`The tape takes ${sizeWords(gradient.tape_bytes)}` +
          (isCut ? ` for a limit of ${sizeWords(gradient.tape_limit_bytes)}. With nothing recomputed it would take ` +
              `${sizeWords(gradient.whole_tape_bytes)}` : '') + `. The derivatives take ${sizeWords(gradient.derivative_bytes)}.`)),
      gradient.divided_s > 0 && element('p.soft', `${shareWords(gradient.divided_s, time)} of the time is in fusions or tiles ` +
          'with several phases, and is divided by their bytes. Set fuse=0 to time each phase.'));
}

const gradients = (report) => cardsOf(report.gradients, gradientCard);

// The facts for the panel of a selected operation.
function costFacts(op) {
  const parts = model.costs[model.costOf[op] - 1] ?? [];
  const distinct = (texts) => [...new Set(texts)].slice(0, MAX_CARDS).join(', ');
  const sources = distinct(parts.filter((part) => part.file).map((part) => sourceOf(part).textContent));
  const phases = distinct(parts.filter((part) => part.phase).map((part) => part.phase));
  const count = ['unknown', 'rough', 'exact'].find((word) => parts.some((part) => part.count === word));
  const flops = parts.reduce((sum, part) => sum + part.flops, 0);
  const rate = count !== 'unknown' && flops > 0 && ops.length[op] > 0 ? `, ${flopWords(1e9 * flops / ops.length[op], '/s')}` : '';
  return [['Source', sources], ['Arithmetic', count && countedFlops(count, flops) + rate], ['Gradient', phases]]
      .filter(([, value]) => value);
}
