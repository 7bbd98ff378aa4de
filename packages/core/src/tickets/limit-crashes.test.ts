import { expect, test } from 'vitest'
import { limitCrashes } from './limit-crashes.ts'
import { nextState } from './ticket-state.ts'

const crash = { kind: 'crashed', detail: 'Killed.', retry: 'counted' }
const outage = { kind: 'crashed', detail: 'No database.', retry: 'free' }
const givenUp = { kind: 'crashed', detail: 'Killed.' }
const vanished = { kind: 'lease-expired' }

test.for([
  ['a second crash', [crash, crash], 'queued'],
  ['a third', [crash, vanished, crash], 'waiting'],
  ['a third worker that vanishes', [vanished, vanished, vanished], 'waiting'],
  ['an outage after two crashes', [outage, crash, crash], 'queued'],
  ['a crash after outages', [crash, outage, outage], 'queued'],
  ['a crash after a handover', [crash, { kind: 'shutdown' }, crash, crash], 'queued'],
  ["a crash after a person's retry", [crash, givenUp, crash, crash], 'queued'],
])('%s', ([, [latest, ...earlier], state]) => {
  const event = { type: 'run-ended', reason: limitCrashes(latest, earlier) }
  expect(nextState({ state: 'running' }, event).state).toBe(state)
})
