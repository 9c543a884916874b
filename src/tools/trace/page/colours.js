// The theme's colours, and the colour of each kind of item.

const colours = {};

function readColours() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ['page', 'panel', 'stripe', 'line', 'grid', 'text', 'soft', 'accent', 'critical', 'warning',
                      'on-bar', 'up', 'down', 'upkeep', 'hold', 'wait', 'compile', 'range']) {
    colours[name] = style.getPropertyValue(`--${name}`).trim();
  }
  colours.kernels = style.getPropertyValue('--kernels').trim().split(' ');
}

// The kernels with the most time get distinct colours.
const kernelPlaces = new Map();
for (const kernel of model.report.kernels) {
  const name = visible(kernel.name);
  if (!kernelPlaces.has(name)) kernelPlaces.set(name, kernelPlaces.size);
}

const colourOfKernel = (name) => colours.kernels[(kernelPlaces.get(name) ?? 0) % colours.kernels.length];

function colourOf(op) {
  if (ops.flags[op] & Flag.FAILED) return colours.critical;
  if (computes(op)) return colourOfKernel(nameOf(op));
  if (ops.kind[op] !== Kind.TRANSFER) return ops.kind[op] === Kind.HOLD ? colours.hold : colours.upkeep;
  return model.names[model.copies.to[ops.copy[op]]] === 'cpu' ? colours.down : colours.up;
}

function activityWords(item) {
  const name = model.names[model.activities.name[item]];
  const verb = model.activities.wasCached[item] ? 'load' : 'compile';
  return [name, `waiting for ${name}`, `${verb} ${name}`, `allocate on ${name}`][model.activities.kind[item]];
}

// How the items of each table look: their fill, their label, and whether that is on a faint fill.
const looks = {
  spans: {
    fill: (item) => colourOf(model.spans.operation[item]),
    label: (item) => titleOf(model.spans.operation[item]),
    isFaint: () => false,
  },
  activities: {
    fill: (item) => [colours.wait, colours.wait, colours.compile, colours.upkeep][model.activities.kind[item]],
    label: activityWords,
    isFaint: (item) => model.activities.kind[item] <= Activity.STALL,
  },
  ranges: {
    fill: () => colours.range,
    label: (item) => model.names[model.ranges.name[item]],
    isFaint: () => true,
  },
  decisions: {
    fill: (item) => model.names[model.decisions.category[item]] === 'eviction' ? colours.down : colours.accent,
    label: (item) => `${model.names[model.decisions.category[item]]} of ${model.names[model.decisions.name[item]]}`,
    isFaint: () => false,
  },
};
