// Asks the embedded Harness's own sandbox whether it works here, and says so on stdout if not.
export const name = 'switchboard-sandbox-probe'
export const inject = ['sandbox']

export function apply(ctx, { complaint }) {
  ctx.sandbox.confine(['true'], { mode: 'read-only', workspaceRoot: process.cwd() }).catch(() => console.log(complaint))
}
