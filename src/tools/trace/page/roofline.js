// The roofline plot: each kernel's rate against its operations for each byte, under the limits of
// its device. Both axes are logarithmic.

const PLOT = {width: 378, height: 250, left: 40, right: 16, top: 18, bottom: 34};

function drawn(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

const isPlotted = (group) => group.count !== 'unknown' && group.bytes > 0 && group.flops_per_s > 0;
const intensityOf = (group) => group.flops / group.bytes;

// Returns a function from a value to a position, which also has the powers of ten to mark.
function logScale(values, from, to) {
  const lo = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const hi = Math.max(Math.ceil(Math.log10(Math.max(...values) * 1.3)), lo + 1);
  const scale = (value) => from + (to - from) * (Math.log10(value) - lo) / (hi - lo);
  const stride = Math.ceil((hi - lo) / 6);
  return Object.assign(scale, {
    least: 10 ** lo, greatest: 10 ** hi,
    ticks: indices(0, Math.floor((hi - lo) / stride) + 1).map((k) => Number(`1e${lo + k * stride}`)),
  });
}

function plotAxes(x, y) {
  const {width, height, left, right, top, bottom} = PLOT;
  const label = (text, across, down, anchor) => drawn('text', {x: across, y: down, 'text-anchor': anchor}, text);
  return [
    x.ticks.map((tick) => drawn('g', {class: 'x tick'},
        drawn('line', {x1: x(tick), x2: x(tick), y1: top, y2: height - bottom}),
        label(`${tick}`, x(tick), height - bottom + 14, 'middle'))),
    y.ticks.map((tick) => drawn('g', {class: 'y tick'},
        drawn('line', {x1: left, x2: width - right, y1: y(tick), y2: y(tick)}),
        label(`${Number((tick / 1e9).toPrecision(1))}`, left - 5, y(tick) + 4, 'end'))),
    label('flop for each byte', (left + width - right) / 2, height - 4, 'middle'),
    label('Gflop/s', 0, 10, 'start'),
  ];
}

// Each slope runs up to the higher peak, and each peak starts at the steeper slope.
function plotRoofs(limits, x, y) {
  const peak = Math.max(limits.single_flops_per_s, limits.double_flops_per_s);
  const roof = (name, [x1, y1], [x2, y2], isSlope) => {
    const angle = Math.atan2(y(y2) - y(y1), x(x2) - x(x1)) * 180 / Math.PI;
    const along = (a, b) => isSlope ? a : b;
    const isAbove = name !== 'double';
    return drawn('g', {class: `roof ${name}`},
        drawn('line', {x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2)}),
        drawn('text', {x: isSlope ? 6 : 0, y: isAbove ? -4 : 12, 'text-anchor': isSlope ? 'start' : 'end',
                       transform: `translate(${along(x(x1), x(x2))} ${along(y(y1), y(y2))}) rotate(${angle})`}, name));
  };
  const slope = (name, rate) => {
    const start = Math.max(x.least, y.least / rate);
    return roof(name, [start, start * rate], [peak / rate, peak], true);
  };
  const level = (name, rate) => roof(name, [rate / limits.cache_bytes_per_s, rate], [x.greatest, rate], false);
  return [limits.cache_bytes_per_s > 1.2 * limits.memory_bytes_per_s && slope('cache', limits.cache_bytes_per_s),
          slope('memory', limits.memory_bytes_per_s),
          level('single', limits.single_flops_per_s), level('double', limits.double_flops_per_s)];
}

// A point's size shows its time, and its number is that of its card in the list.
function plotPoint({group, number}, longest, x, y) {
  const [across, down] = [x(intensityOf(group)), y(group.flops_per_s)];
  const radius = 6.5 + 3.5 * Math.sqrt(group.time_s / longest || 0);
  const title = `${visible(group.name)}: ${flopWords(group.flops_per_s, '/s')} at ${intensityWords(group)}` +
      (group.limit ? `, ${limitWords(group)}` : '');
  return clickable(drawn('g', {class: 'point'}, drawn('title', {}, title),
      drawn('circle', {cx: across, cy: down, r: radius, fill: colourOf(operationWith(group))}),
      drawn('text', {x: across, y: down + 3.5, 'text-anchor': 'middle'}, `${number}`)),
  () => goTo(operationWith(group)));
}

// `points` are the device's groups with their numbers. `limits` may be undefined.
function rooflinePlot(device, points, limits) {
  const {width, height, left, right, top, bottom} = PLOT;
  const peaks = limits ? [limits.single_flops_per_s, limits.double_flops_per_s] : [];
  const ridges = peaks.flatMap((peak) => [peak / limits.cache_bytes_per_s, 2 * peak / limits.memory_bytes_per_s]);
  const x = logScale([...points.map(({group}) => intensityOf(group)), ...ridges], left, width - right);
  const y = logScale([...points.map(({group}) => group.flops_per_s), ...peaks], height - bottom, top);
  return drawn('svg', {class: 'roofline', viewBox: `0 0 ${width} ${height}`, role: 'img',
                       'aria-label': `The roofline of ${device}. The list below has its figures.`},
      plotAxes(x, y), limits && plotRoofs(limits, x, y),
      drawn('text', {x: width - right, y: 10, 'text-anchor': 'end'}, brief(device)),
      points.map((point) => plotPoint(point, points[0].group.time_s, x, y)).reverse());
}
