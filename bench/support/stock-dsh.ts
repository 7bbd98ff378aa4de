import { mkdir, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startModel } from '@remit/simulator'
import { execa } from 'execa'
import { installBaselines } from './install-baselines.ts'

/**
 * What a team would run without Remit: a worktree of a clone that is already up to date, and DSH's
 * own command in it. Its home and Node's compile cache last from one task to the next.
 */
export async function makeStockDsh(gitDirectory: string) {
  const dsh = join(await installBaselines(), '.bin/dsh')
  const dir = await mkdtemp(join(tmpdir(), 'remit-baseline-'))
  const model = await startModel()
  const home = join(dir, 'home')
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    NODE_COMPILE_CACHE: join(dir, 'compiled'),
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: model.apiKey,
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_SEARCH_BASE_URL: model.url,
  }
  const run = (cwd: string, file: string, args: string[]) =>
    execa(file, args, { cwd, env, extendEnv: false, stdin: 'ignore' })
  await mkdir(home)
  await run(dir, 'git', ['clone', '--bare', gitDirectory, 'clone.git'])
  const clone = join(dir, 'clone.git')
  const worktree = join(dir, 'worktree')

  return {
    /** Does one task to its end. `agent` scripts the model, and is also given DSH's process id. */
    async work(agent, { prepare = '' } = {}) {
      await run(clone, 'git', ['worktree', 'add', '--detach', worktree])
      if (prepare) await run(worktree, 'bash', ['-c', prepare])
      const child = run(worktree, process.execPath, [dsh, '--profile', 'headless', 'Fix it.'])
      // DSH also asks, with no tools, for the session's title.
      model.agent = (request) =>
        request.tools.length > 0 ? agent(request, child.pid) : { text: 'A title' }
      await child
      model.requests.length = 0
      await run(clone, 'git', ['worktree', 'remove', '--force', worktree])
    },
    async [Symbol.asyncDispose]() {
      await model.close()
      await rm(dir, { recursive: true })
    },
  }
}
