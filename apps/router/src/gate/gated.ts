import { languageOf, type Notice, type Reading, type Surroundings } from '@remit/core'
import { postNotice, type CurrentPolicy, type StoredTrigger, type Tx } from '@remit/core/store'

/** A Trigger, and what its Source made of it. */
export interface Heard {
  trigger: StoredTrigger
  reading: Reading
}

/** A Trigger with all that the gate saw. */
export interface Gated extends Heard {
  subscriptions: Surroundings['subscriptions']
  actedOn: boolean
  current: CurrentPolicy
}

/** Answers the sender where they spoke, in their language. */
export const answer = (tx: Tx, { trigger, reading }: Heard, notice: Notice, key?: string) =>
  postNotice(tx, {
    place: trigger.place,
    language: ('language' in trigger.body && trigger.body.language) || languageOf(reading.ownWords),
    notice,
    key,
  })

export const acknowledge = (tx: Tx, heard: Heard) =>
  answer(tx, heard, { type: 'acknowledged' }, `acknowledged:${heard.trigger.id}`)
