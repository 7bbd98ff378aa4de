#!/usr/bin/env node
// Plain JavaScript, so that an old Node gets as far as the message.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(
    `Remit needs Node 24 or newer, not ${process.version}. ` +
      'Upgrade Node, or in a checkout use: npm run -s remit -- ARGS',
  )
  process.exit(1)
}

// On a large machine V8 lets a server keep several times its live data as garbage. The size of
// the heap can be set only before Node starts, so this process becomes one that has these flags.
// With more than one thread to help, the collector waits for them on a busy machine.
const HEAP_FLAGS = ['--max-semi-space-size=32', '--heap-growing-percent=80', '--v8-pool-size=1']
const { execPath, execArgv, argv } = process
if (['start', 'router', 'worker'].includes(argv[2]) && !execArgv.includes(HEAP_FLAGS[0])) {
  process.execve(execPath, [execPath, ...HEAP_FLAGS, ...execArgv, ...argv.slice(1)], process.env)
}

const { enableCompileCache } = await import('node:module')
enableCompileCache()
await import('../apps/cli/src/main.ts')
