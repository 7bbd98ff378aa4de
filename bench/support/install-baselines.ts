import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { execa } from 'execa'

const BENCH_DIR = join(import.meta.dirname, '..')
const MODULES_DIR = join(BENCH_DIR, 'node_modules')
const INSTALLED = join(MODULES_DIR, '.installed-lockfile')

/** Installs the baselines' packages, unless that is done, and returns their `node_modules`. */
export async function installBaselines(): Promise<string> {
  const lockfile = await readFile(join(BENCH_DIR, 'package-lock.json'), 'utf8')
  if (lockfile !== (await readFile(INSTALLED, 'utf8').catch(() => null))) {
    console.error("Installing the baselines' packages...")
    const flags = ['--prefix', BENCH_DIR, '--loglevel=error', '--no-audit', '--no-fund']
    await execa('npm', ['ci', ...flags], { cwd: BENCH_DIR, stdout: 2, stderr: 'inherit' })
    await writeFile(INSTALLED, lockfile)
  }
  return MODULES_DIR
}
