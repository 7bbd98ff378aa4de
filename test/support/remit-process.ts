import { once } from 'node:events'
import { mkdtemp, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'

const BIN = join(import.meta.dirname, '../../bin/remit.js')

/** Nothing of the machine's own Remit settings, and no address but a loopback one. */
const isolated = (env) => ({
  extendEnv: false,
  reject: false,
  env: {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    DEEPSEEK_BASE_URL: 'http://127.0.0.1:1',
    REMIT_GITHUB_API_URL: 'http://127.0.0.1:1',
    REMIT_PORT: '0',
    ...env,
  },
})

/** Runs one `remit` command to its end. */
export const remit = (args, env = {}) => execa(process.execPath, [BIN, ...args], isolated(env))

export async function makeDataDir() {
  const path = await mkdtemp(join(tmpdir(), 'remit-data-'))
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) }
}

/** Runs `remit start` as a user would, and resolves once it listens. */
export async function startRemit(env, args = []) {
  const child = execa(process.execPath, [BIN, 'start', ...args], { ...isolated(env), all: true })
  let output = ''
  child.all.on('data', (chunk) => (output += chunk))

  const exited = child.then(() => 'exited')
  let url
  while (!(url = /listening on (\S+)\n/.exec(output)?.[1])) {
    if ((await Promise.race([once(child.all, 'data'), exited])) === 'exited') {
      throw new Error(`remit start ended:\n${output}`)
    }
  }
  const token = await readFile(join(env.REMIT_DATA_DIR, 'token'), 'utf8')

  async function stop(signal = 'SIGTERM') {
    process.kill(child.pid, signal)
    return await child
  }
  let ended = false
  void exited.then(() => (ended = true))

  return {
    url,
    token,
    pid: child.pid,
    /** All that it has printed and logged. */
    output: () => output,
    stop,
    async api(path, method = 'GET', body) {
      const response = await fetch(`${url}/api${path}`, {
        method,
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        ...(body && { body: JSON.stringify(body) }),
      })
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`)
      return response.json()
    },
    async [Symbol.asyncDispose]() {
      if (!ended) await stop()
    },
  }
}
