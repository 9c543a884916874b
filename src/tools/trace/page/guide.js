// What the page explains about itself: its colours, its controls and its terms.

function guide() {
  const pairs = (list) => element('dl', list.map(([keys, action]) =>
    [element('dt', keys.map((key) => [element('kbd', key), ' '])), element('dd', action)]));
  const key = [['copy to a device', colours.up], ['copy to the host', colours.down],
               ['hold: get, put, map, send, receive', colours.hold], ['compile', colours.compile], ['waiting', colours.wait],
               ['allocate, zero, poison, pin', colours.upkeep], ['critical path', colours.critical]];
  return [
    element('div.heading', element('h3', 'Click a bar or an arrow to see what it waited for, and why')),
    element('div.columns',
        element('div', element('h2', 'Colours'),
                element('div.key', key.map(([label, colour]) => element('span', swatch(colour), label)))),
        element('div', element('h2', 'Mouse'), pairs([
          [['wheel'], 'zoom'], [['drag'], 'pan'], [['shift', 'drag'], 'measure'],
          [['double click'], 'zoom to a bar']])),
        element('div', element('h2', 'Keys'), pairs([
          [['W', 'A', 'S', 'D'], 'zoom and pan'], [['0', 'F'], 'fit the run, the selection'],
          [['[', ']'], 'walk the critical path'], [['/', 'Enter'], 'search, next match'],
          [['Esc'], 'end the search']]))),
  ];
}

const PLAIN_TERMS = [
  ['makespan', 'The time from the first submission to the end of the last operation.'],
  ['critical path', 'The longest chain of dependencies. More devices cannot make the run shorter than this.'],
  ['work over span', 'The time of all operations, divided by the critical path: how many could run at once.'],
  ['preparing memory', 'Allocating, zeroing, poisoning and pinning it, and local copies.'],
];

function terms() {
  return element('dl.terms', [...PLAIN_TERMS, ...model.terms].map(([term, meaning]) =>
    [element('dt', term), element('dd', meaning)]));
}

// Says what a lane shows, where its label does not.
function laneMeaning(lane) {
  if (lane.table === 'memory') return 'The memory in use, as planned by each moment.';
  if (lane.table === 'decisions') return 'What Weft decided: splits, placements and evictions.';
  if (lane.table === 'ranges') return 'Ranges that the program named with weft_trace_begin.';
  if (lane.table === 'activities') return 'When this thread waited, compiled or allocated.';
  return model.rows.role[lane.row] === Role.HELD ? model.terms.get('hold') : '';
}
