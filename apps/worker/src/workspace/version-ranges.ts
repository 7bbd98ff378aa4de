import semver from 'semver'
import type { Tool } from '../sandbox/installations.ts'

/** An installed version of a tool. */
export interface Candidate {
  /** As the tool prints it. */
  version: string
  /** The name of its directory, which for Rust is the channel. */
  name: string
}

export interface Range {
  wanted: string
  accepts: (candidate: Candidate) => boolean
  /** Decides among the versions that the ranges leave equal. Only a named version has it. */
  nextBest?: (candidate: Candidate) => boolean
}

const MAX_WANTED_CHARS = 80

/** These ask for no version in particular. */
const ANY = /^(|\*|system|latest|node|stable|current|default)$/

/** The first Gradle that runs on Java 9, 10 and so on: docs.gradle.org/current/userguide/compatibility.html */
const FIRST_GRADLE = '4.3 4.7 5.0 5.4 6.0 6.3 6.7 7.0 7.3 7.5 7.6 8.3 8.5 8.8 8.10 8.14 9.1 9.4'

/** The numbers of a version, such as `17.0.9` in `temurin-17.0.9+9`. Java 8 is also called 1.8. */
export function numbersOf(tool: Tool, text: string): number[] {
  const digits = /(?<![a-z\d])(?:v|go|python|pypy|gradle)?(\d+(?:[._]\d+)*)/.exec(text)?.[1]
  const numbers = digits?.split(/[._]/).map(Number) ?? []
  return (tool === 'java' && numbers[0] === 1 ? numbers.slice(1) : numbers).slice(0, 3)
}

/** The numbers that releases of one line share: Node 22, but Python 3.12. */
export function lineOf(tool: Tool, text: string): number[] {
  return numbersOf(tool, text).slice(0, ['python', 'go', 'rust'].includes(tool) ? 2 : 1)
}

/** A version as a version manager's file names it. `22` accepts every 22.x. */
export function exactly(tool: Tool, text: string): Range | undefined {
  const wanted = text.slice(0, MAX_WANTED_CHARS)
  if (tool === 'rust' && /^(stable|beta|nightly)/.test(wanted)) return rustChannel(wanted)
  if (ANY.test(wanted)) return undefined
  if (tool === 'node' && wanted.startsWith('lts')) return nodeLts(wanted)
  const startsWith = (numbers: number[]) => (it: Candidate) => {
    const own = numbersOf(tool, it.version)
    const isSameKind = isPyPy(wanted) === isPyPy(it.name)
    return numbers.length > 0 && isSameKind && numbers.every((n, i) => n === (own[i] ?? 0))
  }
  return {
    wanted,
    accepts: startsWith(numbersOf(tool, wanted)),
    nextBest: startsWith(lineOf(tool, wanted)),
  }
}

const isPyPy = (name: string) => name.startsWith('pypy')

function rustChannel(wanted: string): Range {
  const channelOf = ({ version }: Candidate) => /beta|nightly/.exec(version)?.[0] ?? 'stable'
  // rustup adds the platform to the name, and `nightly` is not `nightly-2025-01-01`.
  const isNamed = ({ name }: Candidate) =>
    name.startsWith(wanted) && /^(-\D|$)/.test(name.slice(wanted.length))
  return /\d/.test(wanted)
    ? { wanted, accepts: isNamed, nextBest: (it) => wanted.startsWith(channelOf(it)) }
    : { wanted, accepts: (it) => wanted === channelOf(it), nextBest: isNamed }
}

/** The even lines have names in alphabetical order, from Argon, which is 4. */
function nodeLts(wanted: string): Range {
  const letter = /^lts[/-]([a-z])/i.exec(wanted)?.[1]?.toLowerCase()
  const named = letter && 4 + 2 * 'abcdefghijklmnopqrstuvwxyz'.indexOf(letter)
  const accepts = ({ version }: Candidate) =>
    named ? Number.parseInt(version) === named : Number.parseInt(version) % 2 === 0
  return { wanted, accepts, nextBest: accepts }
}

function inRange(tool: Tool, wanted: string, range: string): Range | undefined {
  if (ANY.test(wanted) || !semver.validRange(range)) return undefined
  return {
    wanted: wanted.slice(0, MAX_WANTED_CHARS),
    accepts: ({ version }) => semver.satisfies(complete(numbersOf(tool, version)), range),
  }
}

const complete = ([major = 0, minor = 0, patch = 0]: number[]) => `${major}.${minor}.${patch}`

export function nodeRange(wanted: string): Range | undefined {
  return inRange('node', wanted, wanted)
}

export function atLeast(oldest: string): Range | undefined {
  return inRange('go', `>=${oldest}`, `>=${complete(numbersOf('go', oldest))}`)
}

/** PEP 440's specifiers, and Poetry's `^`, `~` and `||`. */
export function pythonRange(wanted: string): Range | undefined {
  const choices = wanted.split(/\|\|?/).map((choice) =>
    Array.from(choice.matchAll(/([<>=!~^]*)\s*(\d+(?:\.\d+)*)(\.\*)?[a-z\d.]*/g), (clause) => {
      const [, operator = '', digits = '', wildcard] = clause
      const numbers = numbersOf('python', digits)
      // To semver, `>3.8` leaves out 3.8.1. To pip it does not.
      const bound = /[<>]/.test(operator) || (operator.endsWith('=') && !wildcard)
      const range =
        {
          '~=': `>=${complete(numbers)} ${numbers.slice(0, -1).join('.')}`,
          '!=': bound ? complete(numbers) : numbers.join('.'),
        }[operator] ?? operator.replace(/^=+/, '') + (bound ? complete(numbers) : numbers.join('.'))
      return (version: string) => semver.satisfies(version, range) !== (operator === '!=')
    }),
  )
  if (choices.some((clauses) => clauses.length === 0)) return undefined
  return {
    wanted: wanted.slice(0, MAX_WANTED_CHARS),
    accepts: ({ version }) =>
      choices.some((all) => all.every((holds) => holds(complete(numbersOf('python', version))))),
  }
}

/** A JDK compiles for older releases too, but 12 dropped release 6, and 20 dropped release 7. */
export function javaRelease(text: string): Range | undefined {
  const [release] = lineOf('java', text)
  if (!release) return undefined
  const range = `>=${release}${{ 5: ' <9', 6: ' <12', 7: ' <20' }[release] ?? ''}`
  return inRange('java', range, range)
}

export function gradleRunsOn(gradle: string): Range | undefined {
  const version = complete(numbersOf('gradle', gradle))
  const tooNew = FIRST_GRADLE.split(' ').findIndex((it) => semver.satisfies(version, `<${it}`))
  const range = `>=${semver.major(version) >= 9 ? 17 : 8}${tooNew < 0 ? '' : ` <${9 + tooNew}`}`
  return inRange('java', range, range)
}
