import { expect, onTestFinished, test, vi } from 'vitest'
import { unlessFlooded } from './unless-flooded.ts'

const jobs = (key, length = 1) => Array.from({ length }, () => ({ kind: 'gate', key }))

test('a flood is left to the sweep, and when it is over nothing waits', () => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const passed = []
  const enqueue = unlessFlooded((given) => passed.push(given[0].key))

  enqueue(jobs('before'))
  enqueue(jobs('flood', 500))
  vi.advanceTimersByTime(1000)
  enqueue(jobs('ebb'))
  vi.advanceTimersByTime(1000)
  enqueue(jobs('after'))
  enqueue(jobs('flood', 500))
  vi.advanceTimersByTime(2000)
  enqueue(jobs('later'))
  expect(passed).toEqual(['before', 'after', 'later'])
})
