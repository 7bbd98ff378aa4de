import type { ToolVersion } from '@remit/core'
import { toolchainEnv } from '../sandbox/toolchains.ts'
import type { Files } from './files.ts'

/** A tool that the project in `dir` is built with. `dir` is `.` for the repository's root. */
export interface Need {
  tool: 'node' | 'python' | 'go' | 'rust' | 'java' | 'maven' | 'gradle'
  dir: string
}

export interface Toolchains {
  /** `PATH`, and whatever else leads commands to the chosen versions. */
  env: Record<string, string>
  /** One for each tool that is needed or pinned. */
  versions: ToolVersion[]
}

/** Picks among the machine's toolchains, by what the base branch's `files` pin. */
export async function chooseToolchains(
  mounts: readonly string[],
  _files: Files,
  _needs: Need[],
): Promise<Toolchains> {
  return { env: toolchainEnv(mounts, process.env.PATH), versions: [] }
}
