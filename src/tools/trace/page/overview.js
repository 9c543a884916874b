// The strip above the timeline: how busy the whole run is, and which part is shown.

const overviewX = (time) => GUTTER + (time - WHOLE.from) * (overview.width - GUTTER) / (WHOLE.to - WHOLE.from);
const overviewTime = (x) => WHOLE.from + (x - GUTTER) * (WHOLE.to - WHOLE.from) / (overview.width - GUTTER);

// The strip stacks these, from the bottom. They have the colours of their bars in the timeline.
const LOADS = [
  {label: 'computing', colour: () => colours.kernels[0]},
  {label: 'copying', colour: () => colours.up},
  {label: 'preparing memory', colour: () => colours.upkeep},
  {label: 'compiling', colour: () => colours.compile},
];
const LOAD_OF_KIND = {[Kind.TASK]: 0, [Kind.KERNEL]: 0, [Kind.TRANSFER]: 1, [Kind.UPKEEP]: 2};
const LOAD_OF_ACTIVITY = {[Activity.ALLOCATE]: 2, [Activity.COMPILE]: 3};

// For each of LOADS and each pixel, how many rows were doing that.
let loads = null;

function findLoads(width) {
  const rows = LOADS.map(() => new Float64Array(width + 1));
  const add = (table, loadOf) => {
    for (let k = 0; k < table.count; k++) {
      const load = rows[loadOf(k)];
      const left = Math.max(overviewX(table.start[k]), 0);
      const right = Math.min(overviewX(table.start[k] + table.length[k]), width);
      for (let x = Math.floor(left); load && x < right; x++) load[x] += Math.min(right, x + 1) - Math.max(left, x);
    }
  };
  add(model.spans, (k) => LOAD_OF_KIND[ops.kind[model.spans.operation[k]]]);
  add(model.activities, (k) => LOAD_OF_ACTIVITY[model.activities.kind[k]]);
  const peak = rows[0].reduce((most, _, x) => Math.max(most, rows.reduce((sum, load) => sum + load[x], 0)), 1e-9);
  return {width, rows, peak, present: LOADS.filter((_, k) => rows[k].some((load) => load > 0))};
}

function drawOverview() {
  overview.clear();
  const {pen, width, height} = overview;
  if (loads?.width !== width) loads = findLoads(width);
  const scale = (height - 10) / loads.peak;
  const tops = new Float64Array(width + 1).fill(height);
  loads.rows.forEach((load, k) => {
    pen.fillStyle = LOADS[k].colour();
    for (let x = GUTTER; x < width; x++) {
      tops[x] -= load[x] * scale;
      if (load[x]) pen.fillRect(x, tops[x], 1, load[x] * scale);
    }
  });
  const left = overviewX(view.from);
  const right = Math.max(overviewX(view.to), left + 2);
  pen.fillStyle = colours.panel;
  pen.globalAlpha = 0.65;
  pen.fillRect(GUTTER, 0, left - GUTTER, height);
  pen.fillRect(right, 0, width - right, height);
  pen.globalAlpha = 1;
  if (right - left < width - GUTTER - 1) {
    pen.strokeStyle = colours.accent;
    pen.lineWidth = 1.5;
    pen.strokeRect(left, 1, right - left, height - 2);
  }
  loads.present.forEach(({label, colour}, k) => {
    const y = height / 2 + 13 * (k - (loads.present.length - 1) / 2);
    pen.fillStyle = colour();
    pen.fillRect(14, y - 5, 9, 9);
    pen.fillStyle = colours.soft;
    pen.fillText(label, 29, y, GUTTER - 31);
  });
}

// A drag inside the frame moves the frame. Any other drag marks a new frame, and a click centres
// the view there.
overview.canvas.addEventListener('pointerdown', (down) => {
  const grabbed = overviewTime(down.offsetX);
  const {from, to} = view;
  const moves = grabbed >= from && grabbed <= to && to - from < model.makespan;
  follow(overview.canvas, down, (move) => {
    const time = overviewTime(move.offsetX);
    if (moves) show(from + time - grabbed, to + time - grabbed);
    else show(Math.min(grabbed, time), Math.max(grabbed, time));
  }, (hasMoved) => {
    if (!hasMoved) flyTo(grabbed - (to - from) / 2, grabbed + (to - from) / 2);
  });
});
