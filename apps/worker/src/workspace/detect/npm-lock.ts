// Reads from npm's lockfile whether the dependencies can be installed without the project's own build.
import { z } from 'zod'
import { parseJson, type Directory } from './project.ts'

const locked = z.object({
  resolved: z.string().default(''),
  link: z.boolean().default(false),
  optional: z.boolean().default(false),
  hasInstallScript: z.boolean().default(false),
  os: z.array(z.string()).default([]),
})

const lockfile = z.object({ packages: z.record(z.string(), locked) })

/** `npm rebuild` runs the install scripts that were left out, but not the project's `prepare`. */
export const INSTALL_WITHOUT_PREPARE = 'npm ci --ignore-scripts && npm rebuild'

/** Whether `INSTALL_WITHOUT_PREPARE` gives the same dependencies as `npm ci`. */
export async function canLeaveOutPrepare(directory: Directory): Promise<boolean> {
  if (directory.has('npm-shrinkwrap.json')) return false
  const { data } = lockfile.safeParse(parseJson(await directory.read('package-lock.json')))
  return data !== undefined && !Object.values(data.packages).some(needsPlainInstall)
}

/** Linked and git packages have a `prepare` too. Only `npm ci` lets an optional package's script fail. */
function needsPlainInstall(it: z.output<typeof locked>): boolean {
  const isForOtherSystems = it.os.length > 0 && !it.os.some((name) => /^(?:linux|any|!)/.test(name))
  const mayFail = it.optional && it.hasInstallScript && !isForOtherSystems
  return it.link || it.resolved.startsWith('git') || mayFail
}
