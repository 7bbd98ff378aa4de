// Reads a local repository's settings from the command line.
import { Document } from 'yaml'

export interface LocalOptions {
  prepare?: string
  verify?: string
  /** Each is KEY=VALUE. */
  set?: string[]
}

const LISTS = ['hosts', 'reveal', 'prepareFrom']
const SWITCHES = ['prepare', 'verify', 'hooks', 'image']
/** Each with an example of one of its keys. */
const GROUPS = new Map([
  ['env', 'env.NAME=VALUE'],
  ['services', 'services.db.run=COMMAND'],
  ['sandbox', 'sandbox.processes=2048'],
])
const NUMBERS = /^(?:timeoutMinutes|sandbox\.\w+|services\.[^.]+\.readySeconds)$/

/** In the form that the Policy has for a repository. They are not checked here. */
export function settingsOf({ prepare, verify, set = [] }: LocalOptions): Record<string, unknown> {
  const settings = new Document({ prepare, verify })
  for (const pair of set) {
    const [, key, value] = /^([\w-]+(?:\.[\w-]+)*)=(.*)$/s.exec(pair) ?? []
    if (key === undefined || value === undefined) {
      throw new Error(`--set takes KEY=VALUE, such as hooks=off, and not ${pair}.`)
    }
    const example = GROUPS.get(key)
    if (example) throw new Error(`--set takes one key of ${key} at a time, such as ${example}.`)
    if (LISTS.includes(key)) {
      if (value === 'off' || value === 'false') {
        throw new Error(
          `--set ${key} makes a list, which has no \`${value}\`. Leave it out to get the default.`,
        )
      }
      if (!settings.has(key)) settings.set(key, settings.createNode([]))
      settings.addIn([key], value)
    } else settings.setIn(key.split('.'), typed(key, value))
  }
  return settings.toJS()
}

/** A number or a boolean where the Policy takes one, and otherwise the text. */
function typed(key: string, value: string): string | number | boolean {
  if (NUMBERS.test(key) && /^\d+(?:\.\d+)?$/.test(value)) return Number(value)
  if (SWITCHES.includes(key) && /^(?:true|false)$/.test(value)) return value === 'true'
  return value
}

/** For a repository of the Policy. */
export function refuseLocalOptions({ prepare, verify, set }: LocalOptions, repo: string): void {
  if (prepare ?? verify ?? set) {
    throw new Error(
      `--prepare, --verify and --set are for a local repository. ${repo} has the Policy's settings.`,
    )
  }
}
