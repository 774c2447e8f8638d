// A real terminal, whose screen can be read and typed at.
import { until } from './child.mjs';

/** Runs a line of sh in tmux. The screen stays when it has ended. */
export async function openTerminal(box, line, { columns = 100, rows = 40, env } = {}) {
  const socket = box.path(`tmux-${Math.random().toString(36).slice(2)}`);
  const options = { env: { LC_ALL: 'C.UTF-8', SHELL: '/bin/sh', ...env } };
  const tmux = async (...args) =>
    (await box.run('tmux', ['-S', socket, '-f', '/dev/null', ...args], options)).stdout;
  await tmux('new-session', '-d', '-x', columns, '-y', rows, `${line}; echo "ended with $?"; exec cat`);
  box.defer(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p');
  return {
    screen,
    press: (key) => tmux('send-keys', key),
    resize: (x, y) => tmux('resize-window', '-x', x, '-y', y),
    /** Waits until the screen matches, and gives it. */
    async shows(pattern) {
      let last;
      await until(pattern, async () => pattern.test((last = await screen())), 60_000).catch((error) => {
        throw new Error(`${error.message}\n${last}`);
      });
      return last;
    },
  };
}
