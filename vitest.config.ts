import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['{apps,packages}/*/src/**/*.test.ts', 'test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Much of a story is waiting, so two cores are kept busy by four files.
    maxWorkers: 4,
    // Files share what they import, which saves loading the stand-ins and their schemas for each.
    isolate: false,
    expect: { poll: { timeout: 60_000, interval: 250 } },
  },
})
