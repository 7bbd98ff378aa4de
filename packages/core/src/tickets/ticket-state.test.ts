import { expect, test } from 'vitest'
import { nextState, waiting } from './ticket-state.ts'

const queued = { state: 'queued' }
const running = { state: 'running' }
const ended = { state: 'ended', endedBy: 'merged' }
const runEnded = (kind, more = {}) => ({ type: 'run-ended', reason: { kind }, ...more })

test.for([
  [queued, { type: 'leased' }, running],
  [running, runEnded('submitted', { hasPullRequest: true }), waiting('review')],
  [running, runEnded('finished'), waiting('idle')],
  [running, runEnded('asked', { unread: true }), queued],
  [running, runEnded('budget', { unread: true }), waiting('budget')],
  [running, runEnded('crashed', { unread: true }), waiting('failed')],
  [running, runEnded('lease-expired'), queued],
  [queued, runEnded('stopped'), queued],
  [waiting('stopped'), runEnded('submitted'), waiting('stopped')],
  [waiting('review'), { type: 'input' }, queued],
  [waiting('budget'), { type: 'input' }, waiting('budget')],
  [waiting('stopped'), { type: 'input' }, waiting('stopped')],
  [waiting('stopped'), { type: 'continue' }, queued],
  [ended, { type: 'continue' }, ended],
])('%j, on %j', ([from, event, to]) => {
  expect(nextState(from, event)).toEqual(to)
})
