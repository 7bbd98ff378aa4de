// Makes one file of a program that runs inside sandboxes, which then loads and compiles nothing else.
import { loadOnce } from '@remit/core'
import { build, stop, type BuildOptions } from 'esbuild'
import pLimit from 'p-limit'

/** `stop` ends esbuild's process, and with it every other build. */
const oneAtATime = pLimit(1)

/** It is built once in a process and kept in memory, where it cannot go stale. */
export function bundleOf(entry: string, options?: Pick<BuildOptions, 'alias' | 'plugins'>) {
  async function bundle(): Promise<Uint8Array> {
    const { outputFiles } = await build({
      entryPoints: [entry],
      bundle: true,
      write: false,
      platform: 'node',
      format: 'esm',
      target: 'node24',
      minifyWhitespace: true,
      logLevel: 'silent',
      ...options,
    }).finally(stop)
    return Buffer.concat(outputFiles.map((file) => file.contents))
  }
  return loadOnce(() => oneAtATime(bundle))
}
