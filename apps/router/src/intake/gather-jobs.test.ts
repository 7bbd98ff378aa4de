import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { gatherJobs } from './gather-jobs.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

function setUp() {
  const sizes = []
  const gather = gatherJobs((jobs) => sizes.push(jobs.length))
  const add = (length: number) => gather(Array.from({ length }, () => ({ kind: 'gate', key: 'a' })))
  return { sizes, add }
}

test('a few jobs go at once', () => {
  const { sizes, add } = setUp()
  for (const count of [1, 2, 1]) add(count)
  expect(sizes).toEqual([1, 2, 1])
})

test('a flood goes in large groups, and a job after it goes at once again', () => {
  const { sizes, add } = setUp()
  for (let index = 0; index < 24; index++) {
    add(300)
    vi.advanceTimersByTime(20)
  }
  expect(sizes).toEqual([3600, 3600])

  vi.advanceTimersByTime(10_000)
  add(1)
  expect(sizes).toEqual([3600, 3600, 1])
})

test('the end of a flood goes as soon as it pauses', () => {
  const { sizes, add } = setUp()
  add(200)
  vi.advanceTimersByTime(25)
  expect(sizes).toEqual([200])
})
