import { expect, onTestFinished, test, vi } from 'vitest'
import { gatherFloods } from './gather-floods.ts'

const jobs = (key, length = 1) => Array.from({ length }, () => ({ kind: 'gate', key }))

test('a flood reaches the gate in a few passes, and when it is over nothing waits', () => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const passed = []
  const enqueue = gatherFloods((given) => passed.push(given.map(({ key }) => key).join()))

  enqueue(jobs('calm'))
  enqueue([...jobs('a', 500), ...jobs('b', 500)])
  expect(passed).toEqual(['calm'])
  vi.advanceTimersByTime(1000)
  for (const key of 'cdefg') {
    expect(passed).toEqual(['calm', 'a,b'])
    enqueue(jobs(key, 500))
    vi.advanceTimersByTime(1000)
  }
  enqueue(jobs('last'))
  expect(passed).toEqual(['calm', 'a,b', 'c,d,e,f,g'])
  vi.advanceTimersByTime(1000)
  enqueue(jobs('calm'))
  expect(passed).toEqual(['calm', 'a,b', 'c,d,e,f,g', 'last', 'calm'])
})
