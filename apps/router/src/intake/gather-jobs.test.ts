import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { gatherJobs } from './gather-jobs.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

function setUp() {
  const sizes = []
  const gathered = gatherJobs((jobs) => sizes.push(jobs.length))
  const write = (count: number) =>
    gathered(async (enqueue) =>
      enqueue(Array.from({ length: count }, () => ({ kind: 'gate', key: 'a' }))),
    )
  return { sizes, gathered, write }
}

test('a single job goes at once', async () => {
  const { sizes, write } = setUp()
  await write(1)
  await write(1)
  expect(sizes).toEqual([1, 1])
})

test('a flood goes four times a second, and its rest after a short pause', async () => {
  const { sizes, write } = setUp()
  for (let index = 0; index < 20; index++) {
    await write(30)
    vi.advanceTimersByTime(20)
  }
  expect(sizes).toEqual([390])
  vi.advanceTimersByTime(30)
  expect(sizes).toEqual([390, 210])
})

test('a write that fails does not keep earlier jobs back', async () => {
  const { sizes, gathered, write } = setUp()
  await write(5)
  await expect(gathered(() => Promise.reject(new Error('Down.')))).rejects.toThrow('Down.')
  vi.advanceTimersByTime(50)
  expect(sizes).toEqual([5])
})
