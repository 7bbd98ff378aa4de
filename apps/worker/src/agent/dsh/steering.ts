import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-llm'
import type { Message } from '../protocol.ts'
import { emit } from './host.ts'
import { isFromHost, readIds, toUserMessage } from './messages.ts'

const JOB_EXIT_MS = 5000

export interface Steering {
  send(messages: Message[]): void
  cancel(reason: string): Promise<void>
}

/** Adds what DSH does not promise: each message once, none left unread, and word of true idleness. */
export function makeSteering(ctx: Context, agent: Agent): Steering {
  let known = new Set(readIds(agent.session.events))
  let sent = 0
  let check: NodeJS.Immediate | undefined

  const liveJobs = () =>
    ctx.jobs.list(agent).filter(({ status }) => status === 'running' || status === 'stopping')

  /** A turn that is cancelled or fails can drop messages unread, and those may be sent again. */
  function forgetDropped() {
    const held = [...agent.inbox.nextStep, ...agent.inbox.nextTurn].map(({ id }) => id)
    known = new Set([...readIds(agent.session.events), ...held])
  }

  function settle() {
    if (agent.status !== 'idle') return
    forgetDropped()
    // DSH leaves in the inbox what came during a turn that failed, or in a turn's last instant.
    const stranded = agent.inbox.nextStep.findLast(needsAnswer)
    if (stranded) {
      agent.inbox.remove(stranded.id)
      agent.steer(stranded)
    } else if (liveJobs().length === 0) emit({ type: 'idle', sent })
  }

  /** Deferred, because DSH announces that a job has ended before it wakes the agent for it. */
  function settleSoon() {
    clearImmediate(check)
    check = setImmediate(settle)
  }

  ctx.on('agent/status', settleSoon)
  ctx.jobs.onJobsChanged(settleSoon)

  return {
    send(messages) {
      sent += messages.length
      const fresh = messages.filter(({ id }) => !known.has(id) && known.add(id)).map(toUserMessage)
      // Only the last one wakes the agent, so that its next step sees them all.
      const last = fresh.pop()
      for (const message of fresh) agent.inject(message)
      if (last) agent.steer(last)
      settleSoon()
    },
    async cancel(reason) {
      const jobs = liveJobs()
      for (const { id } of jobs) ctx.jobs.kill(id, agent, reason)
      agent.cancel({ kind: 'hook', reason })
      await Promise.all(jobs.map(({ id }) => ctx.jobs.wait(id, JOB_EXIT_MS, agent)))
      await agent.whenIdle()
      forgetDropped()
      settleSoon()
    },
  }
}

function needsAnswer(message: UserMessage): boolean {
  const { source } = message
  return isFromHost(message) || (source.kind === 'plugin' && source.plugin === 'tool-jobs')
}
