import { mkdtempDisposable } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startFeishu, startGitHub, startModel, type Repository } from '@remit/simulator'
import { makeClient } from '@remit/api/client'
import { readEnvironment, readText } from '../environment.ts'
import { serve } from '../serve/serve.ts'
import { parseSettings } from '../serve/settings.ts'
import { useNetwork } from '../serve/use-network.ts'
import { untilSignalled } from '../serve/until-signalled.ts'
import { print } from '../terminal/print.ts'
import { chatPolicy, playChatStory } from './chat-story.ts'
import { inviteVisitor } from './invite-visitor.ts'
import { playProposalStory } from './proposal-story.ts'
import { SCRIPT } from './script.ts'
import { shopPages } from './shop-pages.ts'
import { MAINTAINER, SHOP_FILES, SHOP_POLICY } from './shop.ts'
import { playStory } from './story.ts'
import { VISITOR_SCRIPT } from './visitor-script.ts'

const SCRIPTED_PATIENCE_MS = 60_000
const LIVE_PATIENCE_MS = 600_000

/** The real product, in a temporary data directory, against the stand-ins. */
export async function demo({ once, live }: { once?: boolean; live?: boolean }): Promise<void> {
  const interrupted = new AbortController()
  const signalled = untilSignalled().then(() => interrupted.abort())
  await using parts = new AsyncDisposableStack()
  const close = (part: { close(): Promise<void> }) => part.close()

  const environment = readEnvironment()
  let { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL } = environment
  if (live && !DEEPSEEK_API_KEY) throw new Error('--live needs DEEPSEEK_API_KEY.')
  const scripted = live ? null : parts.adopt(await startModel(SCRIPT), close)
  if (scripted) {
    DEEPSEEK_API_KEY = scripted.apiKey
    DEEPSEEK_BASE_URL = scripted.url
  }
  const github = parts.adopt(await startGitHub({ pages: shopPages(() => shop) }), close)
  const shop: Repository = await github.createRepository('acme/shop', {
    files: SHOP_FILES,
    writers: [MAINTAINER],
  })
  const feishu = parts.adopt(await startFeishu(), close)
  const group = feishu.createGroup({ members: [MAINTAINER] })

  const dataDir = parts.use(await mkdtempDisposable(join(tmpdir(), 'remit-demo-'))).path
  // The stand-ins are on this machine, where a proxy would not find them.
  const exempt = `127.0.0.1,${environment.no_proxy ?? environment.NO_PROXY ?? ''}`
  useNetwork({ ...environment, no_proxy: exempt, REMIT_DATA_DIR: dataDir })
  const settings = parseSettings({
    ...github.credentials('app'),
    ...feishu.credentials('long-connection'),
    DEEPSEEK_API_KEY,
    DEEPSEEK_BASE_URL,
    REMIT_DATA_DIR: dataDir,
    REMIT_PORT: '0',
  })
  const logFile = join(dataDir, 'log')
  const service = parts.use(
    await serve(settings, { policy: SHOP_POLICY + chatPolicy(group), logFile }),
  )
  github.deliverTo(`${service.url}/webhooks/github`)

  const model = live ? 'the model is real' : 'the model is scripted, so its costs are make-believe'
  print(`GitHub and Feishu are stand-ins, and ${model}.`)
  print('Postgres, the queue, git, the sandbox and the agent are real.')
  try {
    const stage = {
      shop,
      api: makeClient({ url: service.url, token: service.ownerToken }),
      patienceMs: live ? LIVE_PATIENCE_MS : SCRIPTED_PATIENCE_MS,
      signal: interrupted.signal,
    }
    await playStory(stage)
    await playChatStory(stage, group)
    await playProposalStory(stage)
    if (scripted) Object.assign(scripted, VISITOR_SCRIPT)
    if (!once) await inviteVisitor(stage, dataDir)
  } catch (error) {
    if (!interrupted.signal.aborted) console.error(`\nRemit's log:\n${readText(logFile)}`)
    throw error
  }
  if (!once) await signalled
}
