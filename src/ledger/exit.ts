// Work for when the process runs out of its own. One listener serves all agents, since Node warns of more than ten.
const tasks = new Set<() => unknown>();

process.on('beforeExit', () => {
  for (const task of [...tasks]) task();
});

/** Runs a task whenever the event loop is empty, until it is {@link offExit}. */
export function onExit(task: () => unknown): void {
  tasks.add(task);
}

/** Undoes {@link onExit}. */
export function offExit(task: () => unknown): void {
  tasks.delete(task);
}
