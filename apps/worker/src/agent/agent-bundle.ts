import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { build, stop, type Plugin } from 'esbuild'

const DSH_DIR = join(import.meta.dirname, 'dsh')

/** DSH finds its version beside its own file, at run time; a bundle has to carry it. */
const inlineVersion: Plugin = {
  name: 'inline-version',
  setup(bundler) {
    bundler.onLoad({ filter: /\/dsh-llm\/lib\/index\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace('createRequire(import.meta.url)', 'require'),
    }))
  },
}

let bundle: Promise<Uint8Array> | undefined

/**
 * All the code that runs inside an agent's sandbox, as one file, so that the sandbox need not see
 * Remit's own. It is built once in a process and kept in memory, where it cannot go stale.
 */
export function agentBundle(): Promise<Uint8Array> {
  bundle ??= buildBundle().catch((error: unknown) => {
    bundle = undefined
    throw error
  })
  return bundle
}

async function buildBundle(): Promise<Uint8Array> {
  const noAddon = join(DSH_DIR, 'no-addon.ts')
  const { outputFiles } = await build({
    entryPoints: [join(DSH_DIR, 'main.ts')],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
    target: 'node24',
    minifyWhitespace: true,
    alias: { koffi: noAddon, 'node-pty': noAddon },
    plugins: [inlineVersion],
    logLevel: 'silent',
  }).finally(stop)
  return Buffer.concat(outputFiles.map((file) => file.contents))
}
