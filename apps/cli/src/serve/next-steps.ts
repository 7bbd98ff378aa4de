import { join } from 'node:path'
import { describeError, gatherNotes } from '@remit/core'
import { pollSecondsOf } from '@remit/github'
import type { Service } from './serve.ts'
import type { Settings } from './settings.ts'

/** What is still to be set up, or else how to ask for work. */
export async function nextSteps(settings: Settings, service: Service): Promise<string> {
  const [steps, notes] = await Promise.all([
    forgeSteps(settings, service),
    gatherNotes(service.sources, service.policy),
  ])
  return [steps, feishuStep(settings, service), ...notes].filter(Boolean).join('\n')
}

function feishuStep({ feishu, publicUrl }: Settings, { policy, url }: Service): string | null {
  if (feishu?.webhook)
    return `Have Feishu deliver events and callbacks to ${publicUrl ?? url}/webhooks/feishu.`
  if (feishu) return "In Feishu's console, choose the long connection for events and for callbacks."
  const hasChats = Object.keys(policy.feishu.chats).length > 0
  return hasChats
    ? "Set REMIT_FEISHU_APP_ID and REMIT_FEISHU_APP_SECRET to serve the Policy's chats."
    : null
}

async function forgeSteps(settings: Settings, service: Service): Promise<string> {
  const { model, github, dataDir, publicUrl } = settings
  const repositories = Object.keys(service.policy.repositories)
  const missing = [
    !model.apiKey && 'Set DEEPSEEK_API_KEY.',
    !github.auth &&
      'Set REMIT_GITHUB_TOKEN, or REMIT_GITHUB_APP_ID and REMIT_GITHUB_PRIVATE_KEY for an App.',
    repositories.length === 0 &&
      'Name your repositories in a Policy, such as "repositories: { acme/shop: {} }", and start with --policy FILE.',
  ].filter((step) => step !== false)

  if (missing.length > 0) {
    return [
      'Before it can take work:',
      ...missing.map((step) => `  - ${step}`),
      `Settings come from the environment or from ${join(dataDir, 'env')}, and are read at start.`,
      '`remit init` asks for all of this, and checks it.',
      'To see it work with no account or key, run the demo.',
    ].join('\n')
  }
  const hearing = github.webhookSecret
    ? `Have GitHub deliver its webhooks to ${publicUrl ?? service.url}/webhooks/github.`
    : `GitHub is polled every ${pollSecondsOf(github)} s. To use webhooks, set REMIT_GITHUB_WEBHOOK_SECRET.`
  return service.github.mention(service.policy).then(
    (mention) =>
      `${hearing}\nMention ${mention} on an issue or pull request in ${repositories.join(', ')}.`,
    (error: unknown) => `GitHub could not be reached: ${describeError(error)}`,
  )
}
