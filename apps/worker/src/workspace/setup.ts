// A repository's `prepare` and `verify` commands and its toolchain versions: chooses them from the
// Policy and the base branch, runs the commands, and works out why one failed.
import { basename } from 'node:path'
import {
  makeCache,
  removeColours,
  type Environment,
  type FailureCause,
  type RepositoryPolicy,
  type Service,
  type ToolVersion,
} from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import pMap, { pMapSkip } from 'p-map'
import { filesOf, type Files, type Mirror } from '../git/host/mirror.ts'
import type { Image } from '../sandbox/bwrap.ts'
import { TOOLS, type Installation, type Tool } from '../sandbox/installations.ts'
import { runShell } from '../sandbox/sandbox.ts'
import { findToolchains, pathWith, type HostToolchains } from '../sandbox/toolchains.ts'
import { detect } from './detect/detect.ts'
import { detectHooks } from './detect/hooks.ts'
import { lineOf, numbersOf, readPins, type Candidate, type Pin } from './detect/pins.ts'
import type { Need, WarmUp } from './detect/project.ts'
import { relevantPart } from './log-excerpt.ts'
import type { RunDir } from './run-dirs.ts'

const KEEP_MS = 60 * 60 * 1000

/** All that decides how a repository's commands run. */
interface Setup extends Environment {
  /** Commands that fetch package managers. They run before `prepare`, whoever chose that. */
  bootstrap: string[]
  warmUps: WarmUp[]
  hasHooks: boolean
  variables: Record<string, string>
}

export type SetupCache = ReturnType<typeof makeSetupCache>

/** `commit` must be on the base branch, because its files choose commands that Remit trusts. */
export function makeSetupCache(mounts: readonly string[]) {
  const cache = makeCache<Setup>(() => KEEP_MS)
  return (mirror: Mirror, commit: string, repository: RepositoryPolicy, image: Image | undefined) =>
    cache.get(JSON.stringify([commit, repository, image?.digest]), () =>
      chooseSetup(mounts, mirror, commit, repository, image),
    )
}

export async function chooseSetup(
  mounts: readonly string[],
  mirror: Pick<Mirror, 'dir'>,
  commit: string,
  { prepare, verify, env, hooks: hooksDir }: RepositoryPolicy,
  image: Pick<Image, 'name' | 'digest' | 'env'> | undefined,
): Promise<Setup> {
  const files = await filesOf(mirror, commit)
  const usesBoth = prepare === undefined && verify === undefined
  const hooks = hooksDir === null ? null : await detectHooks(files, hooksDir)
  const detected = await detect(files, { runsOthers: !usesBoth || hooks !== null })
  const toolchains = image
    ? { env: { PATH: image.env.PATH }, versions: [] }
    : await chooseToolchains(mounts, files, detected.needs)
  const ownPath = env.PATH?.split(':').filter((dir) => dir !== '$PATH') ?? []
  // The Policy's commands may compile with other flags, or fill the same directories.
  const compiles = usesBoth ? detected.warmUps : []
  const isAllOff = prepare === null && verify?.length === 0
  return {
    prepare: prepare === undefined ? detected.prepare : prepare,
    verify: verify ?? detected.verify,
    isDetected: { prepare: prepare === undefined, verify: verify === undefined },
    versions: toolchains.versions,
    ...(image && { image: { name: image.name, digest: image.digest } }),
    bootstrap: isAllOff ? [] : detected.bootstrap,
    warmUps: hooks?.warmUp ? [...compiles, hooks.warmUp] : compiles,
    hasHooks: hooks !== null,
    variables: {
      ...toolchains.env,
      ...detected.env,
      ...env,
      PATH: [...ownPath, ...detected.path, toolchains.env.PATH].join(':'),
    },
  }
}

/** The part of a Setup that people are shown. Its variables may hold the Policy's secrets. */
export function environmentOf(setup: Setup): Environment {
  const { prepare, verify, isDetected, versions, image } = setup
  return { prepare, verify, isDetected, versions, ...(image && { image }) }
}

interface Toolchains {
  /** `PATH`, and other variables that select the chosen versions. */
  env: Record<string, string>
  /** One for each tool that is needed or pinned. */
  versions: ToolVersion[]
}

interface Option extends Candidate {
  installation: Installation
  isDefault: boolean
}

interface Choice {
  tool: Tool
  pins: Pin[]
  /** Best first. */
  options: Option[]
}

/** These versions rank last, unless a pin asks for one. */
const UNUSUAL = /nightly|beta|alpha|\d(a|b|rc)\d|-ea\b|pypy|graalpy|conda|freethreaded|\dt\b/

const GRADLE_FILE = /(gradle-wrapper\.properties|build\.gradle(\.kts)?)$/
const MAVEN_FILE = /(maven-wrapper\.properties|pom\.xml)$/

/** Picks among the machine's toolchains, by what the base branch's `files` pin. */
export async function chooseToolchains(
  mounts: readonly string[],
  files: Files,
  needs: Need[],
): Promise<Toolchains> {
  const machine = findToolchains(mounts, process.env.PATH)
  const needed = needs.flatMap((need): Need[] =>
    need.tool === 'maven' || need.tool === 'gradle' ? [need, { ...need, tool: 'java' }] : [need],
  )
  // A project may keep the files of both build tools, and only one is run.
  const uses = (tool: Tool) => needs.some((need) => need.tool === tool)
  const applies = ({ file }: Pin) =>
    uses('maven') === uses('gradle') || !(uses('maven') ? GRADLE_FILE : MAVEN_FILE).test(file)
  const choices = await pMap(TOOLS, async (tool) => {
    const dirs = needed.filter((need) => need.tool === tool).map(({ dir }) => dir)
    const read = await Promise.all([...new Set([...dirs, '.'])].map((it) => readPins(files, it)))
    const pins = read.flat().filter((pin) => pin.tool === tool && applies(pin))
    if (dirs.length === 0 && pins.length === 0) return pMapSkip
    return { tool, pins, options: rank(tool, await optionsFor(tool, machine), pins) }
  })
  // The JDK in `JAVA_HOME` is the default, but it may not be the first on `PATH`.
  const isFirst = (it: Option) => it.isDefault && it.installation.prefix !== machine.env.JAVA_HOME
  const bins = choices.flatMap(({ options: [best] }) =>
    best && !isFirst(best) ? best.installation.bin : [],
  )
  return {
    env: Object.assign({}, machine.env, ...choices.map((it) => variablesFor(it, machine)), {
      PATH: pathWith(machine, bins),
    }),
    versions: choices.map(report),
  }
}

/** The installations of a tool that run. */
function optionsFor(tool: Tool, { installations, defaults }: HostToolchains): Promise<Option[]> {
  const ofTool = installations.filter((it) => it.tool === tool)
  return pMap(ofTool, async (installation) => {
    const version = await installation.version()
    if (!version) return pMapSkip
    const isDefault = installation === defaults.get(tool)
    return { installation, version, name: basename(installation.prefix), isDefault }
  })
}

/** Ranks by the pins, the user's default, the nearest release line, and the newest release. */
function rank(tool: Tool, options: Option[], pins: Pin[]): Option[] {
  const place = ({ version }: Option) => lineOf(tool, version).reduce((sum, n) => sum * 1000 + n, 0)
  const usual = options.find(({ isDefault }) => isDefault)
  const score = (it: Option) => [
    ...pins.map((pin) => pin.accepts(it)),
    ...pins.map((pin) => pin.nextBest?.(it) ?? false),
    it.isDefault,
    !UNUSUAL.test(`${it.name} ${it.version}`),
    usual ? -Math.abs(place(it) - place(usual)) : 0,
    ...numbersOf(tool, it.version),
  ]
  return options.toSorted((a, b) => {
    const [first, second] = [score(a), score(b)]
    return first.map((it, i) => Number(second[i] ?? 0) - Number(it)).find(Boolean) ?? 0
  })
}

function variablesFor({ tool, pins, options: [best] }: Choice, { env }: HostToolchains) {
  if (!best) return {}
  if (tool === 'java') return { JAVA_HOME: best.installation.prefix }
  if (tool === 'rust' && env.RUSTUP_HOME && best.installation.prefix.includes('/toolchains/')) {
    return { RUSTUP_TOOLCHAIN: best.name }
  }
  // uv reads this file itself. A path in place of the version would make `uv pip` ignore `.venv`.
  const isOverruled = pins.some((it) => it.file.endsWith('.python-version') && !it.accepts(best))
  return isOverruled ? { UV_PYTHON: lineOf(tool, best.version).join('.') } : {}
}

/** Of several pins, it names an unmet one, or else one that excludes the default. */
function report({ tool, pins, options }: Choice): ToolVersion {
  const [best] = options
  const unmet = pins.find((pin) => !options.some(pin.accepts))
  const usual = options.find(({ isDefault }) => isDefault)
  const pin = unmet ?? pins.find((it) => usual && !it.accepts(usual)) ?? pins[0]
  return {
    tool,
    version: best?.version ?? null,
    ...(pin && { pin: { wanted: pin.wanted, file: pin.file, isMet: !unmet } }),
  }
}

const MAX_OUTPUT_CHARS = 6000

export interface Failure {
  command: string
  /** The part of `log` that says why. */
  output: string
  log: string
  /** Set if the output shows that something was missing, and not that a test failed. */
  cause?: FailureCause
}

export interface CommandContext {
  repository: RepositoryPolicy
  setup: Setup
  secrets: Secrets
  signal: AbortSignal
}

/** Runs one of a repository's commands, once the services are ready. Null if it passes. */
export async function runCommand(
  { repository: { timeoutMinutes }, setup, secrets, signal }: CommandContext,
  runDir: RunDir,
  command: string,
  { services = [], env = {} }: { services?: Service[]; env?: Record<string, string> } = {},
): Promise<Failure | null> {
  const spec = { ...runDir.online, env: { ...runDir.online.env, ...env, ...setup.variables } }
  const result = await runShell(spec, command, {
    timeoutSeconds: timeoutMinutes * 60,
    signal,
    services,
  })
  if (result.exitCode === 0) return null
  const end = result.timedOut
    ? `[ended after ${timeoutMinutes} minutes]`
    : `[exit code ${result.exitCode}]`
  // Masked first, since a cut could leave half a secret that no longer looks like one.
  const log = secrets.mask(removeColours(result.output)).trimEnd()
  const shown = relevantPart(log, MAX_OUTPUT_CHARS)
  const blocked = [...runDir.blocked].filter((host) => secrets.mask(host) === host)
  return {
    command,
    output: `${shown}\n${end}`.trimStart(),
    log,
    cause: result.timedOut ? { kind: 'timeout', names: [] } : causeIn(log, blocked),
  }
}

/** Runs a `verify` command. With `CI` set, test runners do not watch for changes. */
export const runTests = (context: CommandContext, runDir: RunDir, command: string) =>
  runCommand(context, runDir, command, {
    services: context.repository.services,
    env: context.setup.isDetected.verify ? { CI: 'true' } : {},
  })

/** The messages of bash, dash, `env` and make. */
const TOOL_NOT_FOUND =
  /\b(?:line \d+|sh: \d+): ([\w.+-]+): (?:command )?not found$|^(?:\S*env|make(?:\[\d+\])?): .?\b([\w.+-]+).?: No such file/gm

const REFUSED_BY_PROXY = /\b403\b|Remit blocked|proxy|tunnel/i

/** How toolchains and test runners say that they cannot start. The first that matches counts. */
const CAUSE_PATTERNS: [FailureCause['kind'], RegExp][] = [
  ['limit', /^Remit ended the sandbox/m],
  [
    'version',
    /requires (?:go >=|rustc \d|a different Python)|feature `edition\d+` is required|release version \d+ not supported|invalid (?:source|target) release|Unsupported class file major|UnsupportedClassVersionError|NoSuch\w+Error: .*com\.sun\.tools\.javac|Detected (?:JDK|Maven) version|Cannot find a Java installation|UNSUPPORTED_ENGINE|npm error code EBADENGINE|engine "node" is incompatible|No interpreter found for|is not supported by the project/i,
  ],
  [
    'service',
    /ECONNREFUSED|Connection refused|Cannot connect to the Docker|valid Docker environment/i,
  ],
  [
    'package',
    /ModuleNotFoundError|No module named|Cannot find (?:module|package) '[^./]|pkg-config/,
  ],
  ['no-tests', /\bno tests ran\b|^No tests? (?:files )?found/m],
]

export function causeIn(log: string, blockedHosts: string[]): FailureCause | undefined {
  const tools = Array.from(log.matchAll(TOOL_NOT_FOUND), ([, shell, other]) => shell ?? other ?? '')
  if (tools.length > 0) return { kind: 'tool', names: [...new Set(tools)].slice(0, 5) }
  if (blockedHosts.length > 0 && REFUSED_BY_PROXY.test(log)) {
    return { kind: 'host', names: blockedHosts }
  }
  const kind = CAUSE_PATTERNS.find(([, pattern]) => pattern.test(log))?.[0]
  return kind && { kind, names: [] }
}
