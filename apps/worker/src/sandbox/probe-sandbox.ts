import { existsSync, readFileSync } from 'node:fs'
import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { bwrapArguments } from './bwrap-arguments.ts'
import { diagnoseSandbox } from './diagnose-sandbox.ts'
import { NODE } from './inside/paths.ts'
import { removeSlot } from './remove-slot.ts'

/** Starts Node in a real sandbox, with these mounts. Throws an error that names the remedy. */
export async function probeSandbox(mounts: readonly string[] = []): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'remit-probe-'))
  try {
    const spec = { slotDir: dir, objectsDir: dir, mounts, hidden: [dir] }
    const args = bwrapArguments(spec, { argv: [NODE, '--version'] })
    const result = await execa('bwrap', args, { reject: false })
    if (!result.failed) return
    throw new Error(
      diagnoseSandbox({
        message: result.stderr || `bwrap ended with ${result.code ?? result.exitCode}`,
        isInstalled: result.code !== 'ENOENT',
        isRoot: process.getuid?.() === 0,
        inContainer: existsSync('/.dockerenv') || existsSync('/run/.containerenv'),
        apparmorRestrictsUserns: kernelSetting('kernel/apparmor_restrict_unprivileged_userns'),
        unprivilegedUsernsClone: kernelSetting('kernel/unprivileged_userns_clone'),
        maxUserNamespaces: kernelSetting('user/max_user_namespaces'),
      }),
    )
  } finally {
    await removeSlot(dir)
  }
}

function kernelSetting(name: string): string | undefined {
  try {
    return readFileSync(`/proc/sys/${name}`, 'utf8').trim()
  } catch {
    return undefined
  }
}
