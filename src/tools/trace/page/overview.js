// The strip above the timeline: how busy the whole run is, and which part is shown.

const overviewX = (time) => GUTTER + (time - WHOLE.from) * (overview.width - GUTTER) / (WHOLE.to - WHOLE.from);
const overviewTime = (x) => WHOLE.from + (x - GUTTER) * (WHOLE.to - WHOLE.from) / (overview.width - GUTTER);

// For each pixel, how many rows were computing, and how many copying.
let loads = null;

function findLoads(width) {
  const computing = new Float64Array(width + 1);
  const copying = new Float64Array(width + 1);
  const {spans} = model;
  for (let k = 0; k < spans.count; k++) {
    const op = spans.operation[k];
    if (ops.kind[op] === Kind.HOLD) continue;
    const load = computes(op) ? computing : copying;
    const left = Math.max(overviewX(spans.start[k]), 0);
    const right = Math.min(overviewX(spans.start[k] + spans.length[k]), width);
    for (let x = Math.floor(left); x < right; x++) load[x] += Math.min(right, x + 1) - Math.max(left, x);
  }
  const peak = computing.reduce((most, load, x) => Math.max(most, load + copying[x]), 1e-9);
  return {width, computing, copying, peak};
}

function drawOverview() {
  overview.clear();
  const {pen, width, height} = overview;
  if (loads?.width !== width) loads = findLoads(width);
  const scale = (height - 10) / loads.peak;
  for (let x = GUTTER; x < width; x++) {
    const [computing, copying] = [loads.computing[x] * scale, loads.copying[x] * scale];
    pen.fillStyle = colours.kernels[0];
    pen.fillRect(x, height - computing, 1, computing);
    pen.fillStyle = colours.up;
    pen.fillRect(x, height - computing - copying, 1, copying);
  }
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
  [['computing', colours.kernels[0]], ['copying', colours.up]].forEach(([label, colour], k) => {
    pen.fillStyle = colour;
    pen.fillRect(14, 12 + 17 * k, 9, 9);
    pen.fillStyle = colours.soft;
    pen.fillText(label, 29, 17 + 17 * k);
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
