import { code, removeInvisible, type Source } from '@remit/core'
import { branchHead } from '../api/branch-head.ts'
import type { Api } from '../api/make-api.ts'
import { commitAddressOf } from '../triggers/commit-facts.ts'
import { servedAs } from './served-as.ts'

async function isDefaultHead(api: Api, repository: string, commit: string) {
  const { default_branch } = await api.knownRepository(repository)
  return (await branchHead(api, repository, default_branch)) === commit
}

/** Extends the Source of issues and pull requests to commits, where nobody talks or is told. */
export const withCommits = (api: Api, source: Source): Source => ({
  ...source,
  async read(trigger, policy) {
    const address = commitAddressOf(trigger.place)
    if (!address) return source.read(trigger, policy)
    const { repository, commit } = address
    const { body } = trigger
    const served = await servedAs(api, trigger.place, policy)
    const repositories = served ? [served] : []
    const reading = { repositories, standing: 'bot', addressee: 'nobody', ownWords: '' } as const
    const failed = body.kind === 'fact' && body.type === 'ci-finished' && body.result === 'failed'
    if (!failed || repositories.length === 0) return { ...reading, text: '' }
    return {
      ...reading,
      text: `The check ${code(removeInvisible(body.check))} failed on commit ${commit}.`,
      breaksDefaultBranch: await isDefaultHead(api, repository, commit),
    }
  },
  isAuthorised: async (sender, place, ...rest) =>
    !commitAddressOf(place) && source.isAuthorised(sender, place, ...rest),
  context: async (trigger, ...rest) =>
    commitAddressOf(trigger.place)
      ? { title: null, messages: [] }
      : source.context(trigger, ...rest),
  transcript: async (place, ...rest) =>
    (!commitAddressOf(place) && (await source.transcript?.(place, ...rest))) || {
      title: null,
      messages: [],
    },
  send: async (envelope, policy) =>
    commitAddressOf(envelope.place) ? null : source.send(envelope, policy),
})
