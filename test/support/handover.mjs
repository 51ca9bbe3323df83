/** All that Claude Code is given when a save, by default the present, is loaded into it. */
export function handedOver(project, ...args) {
  const { id } = project.quicksave('load', '--agent', 'claude-code', ...args).session;
  const files = project.machine.home.inside('.claude').files();
  return Object.entries(files).find(([path]) => path.includes(id))[1];
}
