import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { readNetrc, readNpmrc } from './login-files.ts'
import { isMirror, publicRegistries } from './public-registries.ts'
import {
  mergeRegistries,
  variables,
  type Machine,
  type Registries,
  type Variables,
} from './registries.ts'
import { readGo, readNpm, readPip, readPnpm, readYarn } from './registry-reports.ts'
import { cargoSettings } from './settings/cargo.ts'
import { gradleSettings } from './settings/gradle.ts'
import { mavenSettings } from './settings/maven.ts'
import { uvSettings } from './settings/uv.ts'
import { yarnSettings } from './settings/yarn.ts'
import type { Substitute } from './substitutes.ts'

const ASK_TIMEOUT_MS = 30_000

/** Only pip's own parser combines its defaults, files and variables, and knows its download host. */
const ASK_PIP = `
import json
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
downloads = {PyPI.simple_url: "https://" + PyPI.file_storage_domain}
indexes = [options.index_url, *options.extra_index_urls]
print(json.dumps({
    "index": options.index_url,
    "extraIndexes": options.extra_index_urls,
    "downloads": [downloads[i.rstrip("/")] for i in indexes if i.rstrip("/") in downloads],
    "trustedHosts": options.trusted_hosts,
}))`

const NOTHING: Registries = { origins: [], env: {}, logins: [] }

export interface Discovered extends Registries {
  substitutes: Substitute[]
}

/**
 * Finds where this machine's package managers download from, and as whom. Some are asked, and the
 * others' files are read. One that names no mirror, or is absent, gets its public registry.
 */
export async function discoverRegistries(env: Variables): Promise<Discovered> {
  const home = env.HOME ?? homedir()
  const netrc = readNetrc(readIfThere(env.NETRC ?? join(home, '.netrc')))
  const machine = { env, home, netrc, read: readIfThere }
  const reported = await askTools(machine)
  const { npm_config_registry, YARN_REGISTRY, PIP_INDEX_URL, GOPROXY } = reported.env

  const yarn = orNothing(() => yarnSettings(machine, reported.env))
  const uv = orNothing(() => uvSettings(machine))
  const cargo = orNothing(() => cargoSettings(machine))
  const maven = mavenSettings(machine)
  const gradle = gradleSettings(machine)
  const { origins, substitutes } = publicRegistries({
    npm: [YARN_REGISTRY, yarn.mirror, npm_config_registry].find(isMirror),
    python: [uv.mirror, PIP_INDEX_URL].find(isMirror),
    cargo: [cargo.mirror].find(isMirror),
    maven: [maven.mirror].find(isMirror),
    go: GOPROXY,
  })
  const corepack = corepackVariables(env, npm_config_registry)
  const rest = { origins, env: corepack, logins: [] }
  return { ...mergeRegistries([reported, yarn, uv, cargo, maven, gradle, rest]), substitutes }
}

async function askTools({ env, netrc }: Machine): Promise<Registries> {
  async function ask(tool: string, args: string[], read: (output: string) => Registries) {
    const { stdout, failed } = await execa(tool, args, {
      // Not the working directory, whose project could name a registry of its own.
      cwd: '/',
      extendEnv: false,
      env: {
        ...env,
        COREPACK_ENABLE_NETWORK: '0',
        GOTOOLCHAIN: 'local',
        npm_config_update_notifier: 'false',
      },
      stdin: 'ignore',
      timeout: ASK_TIMEOUT_MS,
      reject: false,
    })
    return failed ? NOTHING : orNothing(() => read(stdout))
  }

  const npmrc = (files: string[]) => readNpmrc(files.map(readIfThere), env)
  const reports = await Promise.all([
    // pnpm reads npm's variables too, so npm comes later and wins.
    ask('pnpm', ['config', 'list', '--json'], readPnpm),
    // Its JSON form leaves out any registry whose URL holds a password.
    ask('npm', ['config', 'list', '--long', '--json=false'], (output) => readNpm(output, npmrc)),
    ask('yarn', ['config', 'get', 'registry'], readYarn),
    ask('python3', ['-c', ASK_PIP], (output) => readPip(output, netrc)),
    ask('go', ['env', '-json', 'GOPROXY', 'GOSUMDB', 'GONOSUMDB'], (output) =>
      readGo(output, netrc),
    ),
  ])
  return mergeRegistries(reports)
}

/** Unless it is given a registry, Corepack takes Yarn from a site that no mirror copies. */
function corepackVariables(env: Variables, registry = 'https://registry.npmjs.org') {
  const keys = env.COREPACK_INTEGRITY_KEYS
  return variables({
    COREPACK_NPM_REGISTRY: registry.replace(/\/$/, ''),
    // Empty means the same as 0: this machine's mirror has no signatures.
    COREPACK_INTEGRITY_KEYS: keys === '' ? '0' : keys,
    COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
    COREPACK_ENABLE_AUTO_PIN: '0',
  })
}

/** Settings that cannot be understood are of no use to their own tool either. */
function orNothing(read: () => Registries): Registries {
  try {
    return read()
  } catch {
    return NOTHING
  }
}

function readIfThere(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}
