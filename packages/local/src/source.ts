import type { Policy, Reading, Sender, Source, Trigger } from '@remit/core'
import { keepSchedules } from './schedules.ts'
import { OWNER, SOURCE_NAME } from './triggers.ts'

const isAuthorised = (sender: Sender) => sender.id === OWNER.id

function read({ sender, body }: Trigger, policy: Policy): Reading {
  const repositories = Object.keys(policy.repositories).filter(
    (name) => !('repository' in body) || body.repository === name,
  )
  const standing = sender.bot ? 'bot' : isAuthorised(sender) ? 'authorised' : 'stranger'
  return { repositories, standing, addressee: 'nobody', text: '', ownWords: '' }
}

/** The CLI, the API and the clock. It has no wire: its notices are read from the outbox. */
export const localSource: Source = {
  name: SOURCE_NAME,
  receive: async () => ({ status: 404, body: { message: 'Use the API.' }, triggers: [] }),
  listen: keepSchedules,
  read: async (trigger, policy) => read(trigger, policy),
  isAuthorised: async (sender) => isAuthorised(sender),
  context: async () => ({ title: null, messages: [] }),
  send: async () => null,
}
