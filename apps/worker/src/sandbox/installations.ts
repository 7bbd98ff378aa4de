import { basename, dirname, join } from 'node:path'
import { execa } from 'execa'
import { namesIn, realPathOf, statOf, textOf } from './host-paths.ts'

/** Each toolchain, and the program by which it is found. */
export const PROGRAMS = {
  node: 'node',
  python: 'python3',
  go: 'go',
  rust: 'rustc',
  java: 'javac',
  maven: 'mvn',
  gradle: 'gradle',
} as const

export type Tool = keyof typeof PROGRAMS
export const TOOLS = ['node', 'python', 'go', 'rust', 'java', 'maven', 'gradle'] as const

/** One version of one toolchain. */
export interface Installation {
  tool: Tool
  /** The real path of its main program. */
  program: string
  /** The directory above that program's own. */
  prefix: string
  /** First on a sandbox's `PATH`, this directory selects it. */
  bin: string
  /** Undefined if it does not run. Looked up once. */
  version: () => Promise<string | undefined>
}

/** The toolchains whose programs are in `dir`. */
export function installationsIn(dir: string): Installation[] {
  const names = namesIn(dir)
  // Its Python belongs to another installation, and takes no `pip install --user`.
  const isVirtual = Boolean(statOf(join(dir, '../pyvenv.cfg')))
  const pythons = names.filter((name) => /^python(3|[23]\.\d+)$/.test(name)).toSorted()
  return TOOLS.flatMap((tool) => {
    const own = tool === 'python' ? (isVirtual ? [] : pythons) : [PROGRAMS[tool]]
    return own.flatMap((name) => {
      const program = names.includes(name) && realPathOf(join(dir, name))
      return program && !isProxy(program) ? installation(tool, program) : []
    })
  })
}

export function installation(tool: Tool, program: string, bin = dirname(program)): Installation {
  const prefix = dirname(dirname(program))
  let version: Promise<string | undefined> | undefined
  return {
    tool,
    program,
    prefix,
    bin,
    version: () => (version ??= versionOf(tool, program, prefix)),
  }
}

/** rustup's proxies are links to it, or copies of it. */
function isProxy(program: string): boolean {
  const rustup = statOf(join(dirname(program), 'rustup'))
  return rustup?.size === statOf(program)?.size || basename(program) === 'snap'
}

/** A file is read where there is one, because a JVM takes a second to start. */
async function versionOf(tool: Tool, program: string, prefix: string) {
  const jar = (pattern: RegExp) => pattern.exec(namesIn(join(prefix, 'lib')).join('\n'))?.[1]
  const written = {
    node: () => undefined,
    python: () => undefined,
    rust: () => undefined,
    go: () => /^go(\S+)/.exec(textOf(join(prefix, 'VERSION')))?.[1],
    java: () => /^JAVA_VERSION="(.+)"/m.exec(textOf(join(prefix, 'release')))?.[1],
    maven: () => jar(/^maven-core-(\d+\.\d.*)\.jar$/m),
    gradle: () => jar(/^gradle-launcher-(\d.*)\.jar$/m),
  }[tool]()
  if (written) return written
  const flag = tool === 'go' ? 'version' : tool === 'java' ? '-version' : '--version'
  const { all, failed } = await execa(program, [flag], {
    cwd: '/',
    env: { PATH: process.env.PATH, JAVA_HOME: process.env.JAVA_HOME, GOTOOLCHAIN: 'local' },
    extendEnv: false,
    stdin: 'ignore',
    all: true,
    reject: false,
    timeout: 30_000,
  })
  return failed ? undefined : /\d+\.\d+[\w.-]*/.exec(all)?.[0]
}
