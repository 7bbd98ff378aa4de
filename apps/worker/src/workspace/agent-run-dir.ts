// The run directory of an agent, with its gateway and its DSH process.
import type { RepositoryPolicy } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import { startAgent, type Agent } from '../agent/agent.ts'
import { startGateway, type Gateway } from '../gateway/gateway.ts'
import type { Checkout } from '../git/sandboxed/worktree.ts'
import type { Image } from '../sandbox/bwrap.ts'
import type { RunDir, RunDirs } from './run-dirs.ts'
import { makeStandby, type Standby } from './standby.ts'

/** The checkout that was made in a spare before any Ticket had it. */
interface SpareCheckout extends Checkout {
  /** False if there is nothing to hide for as long as the files stay as they are. */
  mayHoldCredentials: boolean
}

/** A run directory in which DSH is booting, or has booted. It serves one Run. */
export interface AgentRunDir extends RunDir, AsyncDisposable {
  gateway: Gateway
  agent: Promise<Agent>
  /** Other directories, which the agent cannot see. */
  standby: Standby
  /** Set if this was a spare. */
  spare?: SpareCheckout
  /** Ends the agent and the gateway, and leaves the files. Disposal does it too. */
  stopAgent(): Promise<void>
}

export async function openAgentRunDir(
  { runDirs, secrets }: { runDirs: RunDirs; secrets: Secrets },
  repository: string,
  policy: RepositoryPolicy,
  image: Image | undefined,
): Promise<AgentRunDir> {
  await using cleanup = new AsyncDisposableStack()
  const runDir = cleanup.use(await runDirs.open(repository, policy, image))
  const standby = cleanup.use(makeStandby())
  const running = cleanup.use(new AsyncDisposableStack())
  const { gatewaySocket } = runDir
  const gateway = running.use(await startGateway(gatewaySocket))
  const agent = startAgent({ ...runDir.online, gatewaySocket, givesWay: true }, secrets.mask)
  const booted = agent.catch(() => null)
  running.defer(async () => (await booted)?.close())

  const resources = cleanup.move()
  return {
    ...runDir,
    gateway,
    agent,
    standby,
    stopAgent: () => running.disposeAsync(),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  }
}
