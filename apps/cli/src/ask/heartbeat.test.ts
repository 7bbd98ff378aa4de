import { expect, onTestFinished, test, vi } from 'vitest'
import { makeHeartbeat } from './heartbeat.ts'

test('names a long wait ever more seldom, and a short one never', () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const lines: string[] = []
  const heartbeat = makeHeartbeat((line) => lines.push(line.trim()))
  function pass(seconds) {
    for (let second = 0; second < seconds; second++) {
      vi.advanceTimersByTime(1000)
      heartbeat.tick()
    }
  }
  heartbeat.begin('testing')
  pass(50)
  heartbeat.begin('reading')
  pass(9)
  expect(lines).toEqual(['Still testing (10 s).', 'Still testing (20 s).', 'Still testing (40 s).'])
})
