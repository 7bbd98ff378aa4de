import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { readNetrc, readNpmrc } from './login-files.ts'
import {
  readGo,
  readNpm,
  readPip,
  readPnpm,
  readYarn,
  type Registries,
} from './registry-reports.ts'

export type { Registries }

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

/**
 * Asks this machine's package managers where they download from, and as whom. One that is absent or cannot
 * answer is skipped. Call it once per worker. Stable Cargo has no command that would say, so its
 * hosts are the operator's to name.
 */
export async function discoverRegistries(): Promise<Registries> {
  const netrc = readNetrc(readIfThere(process.env.NETRC ?? join(homedir(), '.netrc')))
  const npmrc = (files: string[]) => readNpmrc(files.map(readIfThere), process.env)
  const reports = await Promise.all([
    // pnpm reads npm's variables too, so npm comes later and wins.
    ask('pnpm', ['config', 'list', '--json'], readPnpm),
    // Its JSON form leaves out any registry whose URL holds a password.
    ask('npm', ['config', 'list', '--long', '--json=false'], (output) => readNpm(output, npmrc)),
    ask('yarn', ['config', 'get', 'registry'], readYarn('YARN_REGISTRY')),
    ask('yarn', ['config', 'get', 'npmRegistryServer'], readYarn('YARN_NPM_REGISTRY_SERVER')),
    ask('python3', ['-c', ASK_PIP], (output) => readPip(output, netrc)),
    ask('go', ['env', '-json', 'GOPROXY', 'GOSUMDB', 'GONOSUMDB'], (output) =>
      readGo(output, netrc),
    ),
  ])
  const answers = reports.filter((report) => report !== undefined)
  const origins = [...new Set(answers.flatMap((answer) => answer.origins))]
  const env = Object.fromEntries(answers.flatMap((answer) => Object.entries(answer.env)))
  return { origins, env, logins: answers.flatMap((answer) => answer.logins) }
}

function readIfThere(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}

async function ask(tool: string, args: string[], read: (output: string) => Registries) {
  try {
    const { stdout } = await execa(tool, args, {
      // Not the working directory, whose project could name a registry of its own.
      cwd: '/',
      env: {
        COREPACK_ENABLE_NETWORK: '0',
        GOTOOLCHAIN: 'local',
        npm_config_update_notifier: 'false',
      },
      stdin: 'ignore',
      timeout: ASK_TIMEOUT_MS,
    })
    return read(stdout)
  } catch {
    return undefined
  }
}
