// Starts Switchboard with the Harness. If one is running on that home, the new one leaves at once.
import { spawn } from 'node:child_process'

export const name = 'switchboard-autostart'

export function apply(ctx, { command: [program, ...args], home }) {
  const env = { ...process.env, SWITCHBOARD_HOME: home }
  spawn(program, args, { env, cwd: home, detached: true, stdio: 'ignore', windowsHide: true })
    .on('error', error => ctx.logger.warn(`Switchboard could not be started: ${error.message}`))
    .unref()
}
