import { mkdtempDisposable, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { detect, LOCKS, resolveCommand, type Agent } from 'package-manager-detector'
import semver from 'semver'
import { z } from 'zod'
import { canLeaveOutPrepare, INSTALL_WITHOUT_PREPARE } from './npm-lock.ts'
import {
  memberMatcher,
  parseJson,
  parseYaml,
  quote,
  type Detector,
  type Directory,
} from './project.ts'

const MAX_MEMBERS_READ = 50

/** The package of Yarn 2 and later. */
const BERRY = '@yarnpkg/cli-dist'

const globs = z.array(z.string())
const members = z
  .union([globs, z.object({ packages: globs }).transform(({ packages }) => packages)])
  .catch([])

const manifestSchema = z
  .object({
    scripts: z.record(z.string(), z.unknown()).catch({}),
    name: z.string().catch(''),
    workspaces: members,
    packageManager: z.string().catch(''),
    main: z.unknown().optional(),
    exports: z.unknown().optional(),
  })
  .catch({ scripts: {}, name: '', workspaces: [], packageManager: '' })

type Manifest = z.output<typeof manifestSchema>

/** The pnpm that reads each older format of its lockfile. */
const PNPM_FOR_LOCKFILE: Record<string, string> = { '5.3': '6', '5.4': '7', '6.0': '8', '6.1': '8' }

/** The Yarn that writes each older format of its lockfile. */
const YARN_FOR_LOCKFILE: Record<string, string> = { 4: '2', 5: '3', 6: '3' }

export const javascript: Detector = {
  manifests: ['package.json'],
  async detect(directory) {
    const manifest = await readManifest(directory, 'package.json')
    const agent = await packageManagerOf(directory)
    const name = agent.replace(/[@-].*/, '')
    const isMember = memberMatcher([
      ...manifest.workspaces,
      ...members.parse(parseYaml(await directory.read('pnpm-workspace.yaml'))),
    ])

    const own = name === 'bun' ? 'bun run test' : `${name} test`
    const test = hasTests(manifest) ? own : await testMembers(directory, agent, isMember)
    const build = test && (await buildsBeforeTests(directory, manifest)) && `${name} run build`
    const verify = build ? `${build} && ${test}` : test
    const movesBuild =
      test &&
      name === 'npm' &&
      onlyBuildsOnInstall(manifest) &&
      (await ignoresItsBuild(directory, manifest)) &&
      (await canLeaveOutPrepare(directory))

    return {
      needs: ['node'],
      bootstrap: await bootstrap(directory, manifest, agent, name),
      prepare: installCommand(directory, agent, name),
      verify,
      ...(movesBuild && {
        buildingInVerify: {
          prepare: INSTALL_WITHOUT_PREPARE,
          verify: `npm run prepare && ${manifest.scripts.prepare === build ? test : verify}`,
        },
      }),
      owns: isMember,
    }
  },
}

const readManifest = async (directory: Directory, path: string) =>
  manifestSchema.parse(parseJson(await directory.read(path)))

const testOf = ({ scripts: { test } }: Manifest) => (typeof test === 'string' ? test.trim() : '')

/** `npm init` writes a script that only fails, and people replace it with one that only passes. */
const hasTests = (manifest: Manifest) =>
  !/^(?:echo [^&;|]*(?:&& exit \d)?|exit 0|true|)$/.test(testOf(manifest))

/** Runs the `test` script of each member of a workspace that has a real one. */
async function testMembers(directory: Directory, agent: Agent, isMember: (dir: string) => boolean) {
  const dirs = directory.paths
    .flatMap((path) => /^(.+)\/package\.json$/.exec(path)?.[1] ?? [])
    .filter(isMember)
  const read = await Promise.all(
    dirs
      .slice(0, MAX_MEMBERS_READ)
      .map(async (dir) => ({ dir, ...(await readManifest(directory, `${dir}/package.json`)) })),
  )
  const tested = read.filter(hasTests)
  if (tested.length === 0) return undefined
  const failing = read.filter((member) => !hasTests(member) && /exit [1-9]/.test(testOf(member)))
  const flags = (flag: string, values: string[]) =>
    values.map((it) => ` ${flag} ${quote(it)}`).join('')
  if (agent.startsWith('pnpm')) {
    const filters = failing.map(({ dir }) => `!./${dir}`)
    return `pnpm --recursive --no-bail${flags('--filter', filters)} --if-present run test`
  }
  if (agent === 'yarn@berry') {
    const names = failing.map(({ name }) => name)
    return `yarn workspaces foreach --all${flags('--exclude', names)} run test`
  }
  // npm serves Yarn 1 too, whose `workspaces run` fails on a member that lacks the script.
  const canList = failing.length > 0 && dirs.length <= MAX_MEMBERS_READ
  const testedDirs = tested.map(({ dir }) => dir)
  return `npm test${canList ? flags('--workspace', testedDirs) : ' --workspaces'} --if-present`
}

/** The detector reads a directory, so it is given one with the files that it looks for. */
async function packageManagerOf(directory: Directory): Promise<Agent> {
  await using temporary = await mkdtempDisposable(join(tmpdir(), 'remit-detect-'))
  const dir = temporary.path
  await writeFile(join(dir, 'package.json'), await directory.read('package.json'))
  for (const lock of Object.keys(LOCKS)) {
    if (directory.has(lock)) await writeFile(join(dir, lock), '')
  }
  const { agent = 'npm', version } = (await detect({ cwd: dir, stopDir: dir })) ?? {}
  // The detector recognises Yarn 2+ only from a `packageManager` field.
  const isBerry = agent === 'yarn' && !version && (await yarnLockVersion(directory))
  return isBerry ? 'yarn@berry' : agent
}

const yarnLockVersion = async (directory: Directory) =>
  /^__metadata:\s+version: (\d+)/m.exec(await directory.read('yarn.lock'))?.[1]

function installCommand(directory: Directory, agent: Agent, name: string): string | undefined {
  const isLocked = Object.entries(LOCKS).some(
    ([file, owner]) => owner === name && !file.includes('workspace') && directory.has(file),
  )
  if (name === 'npm' && !isLocked) return 'npm install --no-package-lock'
  const resolved = resolveCommand(agent, isLocked ? 'frozen' : 'install', [])
  return resolved
    ? [resolved.command, ...resolved.args].join(' ').replace(/ i\b/, ' install')
    : undefined
}

const BUILD = /^(?:npm run (?:build|compile)[\w:-]*|(?:tsc|tsup|tshy|rollup|babel)(?: [^&;|]*)?)$/

/** Whether its `prepare` script is nothing but a build. `npm ci` would also run `prepublish`. */
const onlyBuildsOnInstall = ({ scripts: { prepare, prepublish } }: Manifest) =>
  typeof prepare === 'string' && BUILD.test(prepare) && prepublish === undefined

/** Otherwise what an agent builds would count as its change. Entry points that git lacks are built. */
async function ignoresItsBuild(directory: Directory, { main, exports }: Manifest) {
  const entries = JSON.stringify([main, exports]).matchAll(/[:,[]"(?:\.\/)?([\w-]+)\/[^"]*"(?!:)/g)
  const built = Array.from(entries, ([, dir = '']) => dir).filter(
    (dir) => !directory.paths.some((path) => path.startsWith(`${dir}/`)),
  )
  const lines = (await directory.read('.gitignore')).split('\n')
  const ignored = new Set(lines.map((line) => line.trim().replaceAll(/^\/|\/\**$/g, '')))
  return built.length > 0 && built.every((dir) => ignored.has(dir))
}

/** Whether tests need a build cannot be read from a manifest, but the repository's CI shows it. */
async function buildsBeforeTests(directory: Directory, { scripts }: Manifest): Promise<boolean> {
  if (!scripts.build || /\bbuild\b/.test(JSON.stringify([scripts.pretest, scripts.test]))) {
    return false
  }
  const jobs = (await directory.workflows()).split(/^\s*steps:/m)
  const runs = (script: string) => String.raw`\b(?:npm|pnpm|yarn|bun|nr) (?:run |-r )*${script}`
  const buildThenTest = new RegExp(String.raw`${runs('build')}\s[^]*${runs('test')}`)
  return jobs.some((job) => buildThenTest.test(job))
}

async function bootstrap(directory: Directory, manifest: Manifest, agent: Agent, name: string) {
  const pinned = manifest.packageManager.startsWith(`${name}@`)
    ? semver.valid(manifest.packageManager.slice(name.length + 1))
    : null
  if (agent === 'yarn@berry') {
    // Any version of Yarn can start the one that is checked in.
    const isCheckedIn = /^yarnPath:/m.test(await directory.read('.yarnrc.yml'))
    if (isCheckedIn) return fromRegistry(BERRY, '4', '?*')
    const forLockfile = YARN_FOR_LOCKFILE[(await yarnLockVersion(directory)) ?? '']
    return fromRegistry(BERRY, pinned ?? forLockfile ?? '4')
  }
  if (name === 'yarn') return fromRegistry(name, pinned ?? '1')
  if (pinned && (name === 'npm' || name === 'pnpm')) return fromRegistry(name, pinned)
  if (name !== 'pnpm') return undefined
  const format = /^lockfileVersion: '?([\d.]+)/m.exec(await directory.read('pnpm-lock.yaml'))?.[1]
  const older = PNPM_FOR_LOCKFILE[format ?? '']
  return older ? fromRegistry(name, older) : fromRegistry(name, '10', '@(9|??).*')
}

/** Uses npm, because Corepack refuses a mirror without signatures, and Node 25 lacks it. */
function fromRegistry(name: string, version: string, accepted = `${version}?(.*)`) {
  const program = name === BERRY ? 'yarn' : name
  const present = `$(cd / && COREPACK_ENABLE_NETWORK=0 ${program} --version 2>/dev/null)`
  const install = `npm install --global --prefix ~/.local --force ${quote(`${name}@${version}`)}`
  return `[[ ${present} == ${accepted} ]] || (cd && ${install})`
}
