import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['{apps,packages}/*/src/**/*.test.ts', 'test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // More than the two cores that CI has, as an end-to-end test spends part of its time waiting.
    maxWorkers: 3,
    expect: { poll: { timeout: 60_000, interval: 250 } },
  },
})
