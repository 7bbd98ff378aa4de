// Reads a local repository's settings from the command line.
import { Document } from 'yaml'

export interface LocalOptions {
  prepare?: string
  verify?: string
  /** Each is KEY=VALUE. */
  set?: string[]
}

const LISTS = ['hosts', 'reveal', 'prepareFrom']
const NUMBERS = /^(?:timeoutMinutes|sandbox\.\w+|services\.[^.]+\.readySeconds)$/

/** In the form that the Policy has for a repository. They are not checked here. */
export function settingsOf({ prepare, verify, set = [] }: LocalOptions): Record<string, unknown> {
  const settings = new Document({ prepare, verify })
  for (const pair of set) {
    const [, key, value] = /^([\w-]+(?:\.[\w-]+)*)=(.*)$/s.exec(pair) ?? []
    if (key === undefined || value === undefined) {
      throw new Error(`--set takes KEY=VALUE, such as hooks=off, and not ${pair}.`)
    }
    if (LISTS.includes(key)) {
      if (!settings.has(key)) settings.set(key, settings.createNode([]))
      settings.addIn([key], value)
    } else {
      const isNumber = NUMBERS.test(key) && /^\d+(?:\.\d+)?$/.test(value)
      settings.setIn(key.split('.'), isNumber ? Number(value) : value)
    }
  }
  return settings.toJS()
}

/** For a repository of the Policy. */
export function refuseLocalOptions({ prepare, verify, set }: LocalOptions, repo: string): void {
  if (prepare ?? verify ?? set) {
    throw new Error(
      `--prepare, --verify and --set are for a local repository. ${repo} has the Policy's settings.`,
    )
  }
}
