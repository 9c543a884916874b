// The theme, and the first frame.

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  byId('theme').textContent = isDark ? 'Light' : 'Dark';
  readColours();
  showReport();
  showDetails();
  redraw();
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
clickable(byId('theme'), () => setTheme(document.documentElement.dataset.theme !== 'dark'));

const program = model.names[model.processes.program[0]] || 'Weft';
document.title = `${program} \u2013 Weft trace`;
byId('title').textContent = program;
byId('subtitle').textContent = model.paths.length > 1 ?
    `${model.paths[0]} and ${counted(model.paths.length - 1, 'more rank', 'more ranks')}` : model.paths[0];
setTheme(prefersDark.matches);
followAddress();
