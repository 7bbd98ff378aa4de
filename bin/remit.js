#!/usr/bin/env node
// Plain JavaScript, so that an old Node gets as far as the message.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(
    `Remit needs Node 24 or newer, not ${process.version}. ` +
      'Upgrade Node, or in a checkout use: npm run -s remit -- ARGS',
  )
  process.exit(1)
}

const { enableCompileCache, registerHooks } = await import('node:module')
enableCompileCache()
// For each import between a package's ES modules, Node parses its `exports` again. Drizzle's are
// 170 kB, which doubles the time to load Remit. Its CommonJS build is spared that.
registerHooks({
  resolve: (specifier, context, resolve) =>
    resolve(
      specifier,
      specifier.startsWith('drizzle-orm') ? { ...context, conditions: ['require'] } : context,
    ),
})
await import('../apps/cli/src/main.ts')
