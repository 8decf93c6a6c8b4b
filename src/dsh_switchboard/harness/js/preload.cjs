// Runs inside the embedded Harness before any of its own code.
const fs = require('node:fs')
const { registerHooks } = require('node:module')
const { homedir } = require('node:os')
const { join } = require('node:path')
const { isMainThread } = require('node:worker_threads')

// Or the agent's shell commands would inherit them.
delete process.env.NODE_OPTIONS
delete process.env.NODE_COMPILE_CACHE

// The gateway holds the other end of stdin, so this fires however it goes, kill -9 included.
if (isMainThread) {
  process.stdin.on('close', () => {
    setTimeout(() => process.exit(1), 3000).unref()
    if (!process.emit('SIGTERM')) process.exit(0)
  }).resume().unref()
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
}

// The 0.2.1rc2 wheel holds this package, but not where its importer looks for it.
const MISPLACED = '@deepseek-ai/dsh-host-directory-picker'
const IMPORTER = '/dsh-web-app/node_modules/@deepseek-ai/dsh-api-workspace-controller/'
registerHooks({
  resolve(specifier, context, next) {
    const at = specifier === MISPLACED ? context.parentURL?.indexOf(IMPORTER) : -1
    if (!(at >= 0)) return next(specifier, context)
    const sibling = `${context.parentURL.slice(0, at)}/dsh-host-directory-picker-browse`
    return { url: `${sibling}/node_modules/${MISPLACED}/lib/index.js`, format: 'module', shortCircuit: true }
  },
})

// To load this 17 kB addon, the wheel's packager would unpack or hash the 80 MB beside it, on the first turn
// after every start. A copy outside the executable loads at once, from where the packager runs its own.
const LOCK_ADDON = /\/@deepseek-ai\/node-addon-system-[^/]+\/bin\/(\w+\/)?system\.node$/
const loadAddon = require.extensions['.node']
require.extensions['.node'] = (module, file) => {
  if (!LOCK_ADDON.test(file)) return loadAddon(module, file)
  const cache = join(process.env.PKG_NATIVE_CACHE_PATH || join(homedir(), '.cache'), 'pkg')
  fs.mkdirSync(cache, { recursive: true })
  const folder = fs.mkdtempSync(join(cache, 'switchboard-'))
  try {
    fs.writeFileSync(join(folder, 'system.node'), fs.readFileSync(file))
    loadAddon(module, join(folder, 'system.node'))
  } finally {
    fs.rmSync(folder, { recursive: true })
  }
}
