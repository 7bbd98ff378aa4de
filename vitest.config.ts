import { defineConfig } from 'vitest/config'
import { SlowFirst } from './test/support/slow-first.ts'

/** They set their process's proxy and certificates. */
const ALONE = ['apps/cli/src/settings/network.test.ts']

/** They need large toolchains and many downloads. `npm run test:toolchains` runs them. */
const TOOLCHAINS = ['test/toolchains/*.test.ts']

/** They start whole deployments or build the package. `npm run test:deployments` runs them. */
const DEPLOYMENTS = ['test/{chaos,scaling,outages,demo,package}.test.ts']

/** With these, `npm test` would take over 15 minutes on two cores. `npm run test:long` runs them. */
const LONG = [
  'test/{api,backup,company-network,feishu-webhook,image,installs,linked,pace,panel}.test.ts',
  'test/{polling,provider-faults,publishing,pull-requests,recovery,set-up}.test.ts',
  'test/{restore,spares,teammate,upkeep}.test.ts',
]

export default defineConfig({
  test: {
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // A story often waits for a timer or another process, so even two cores can take this many.
    maxWorkers: 4,
    expect: { poll: { timeout: 120_000, interval: 250 } },
    sequence: { sequencer: SlowFirst },
    globalSetup: 'test/support/global-setup.ts',
    projects: [
      { extends: true, test: { name: 'alone', include: ALONE } },
      { extends: true, test: { name: 'toolchains', include: TOOLCHAINS } },
      { extends: true, test: { name: 'deployments', include: DEPLOYMENTS } },
      { extends: true, test: { name: 'long', include: LONG, isolate: false } },
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['{apps,packages}/*/src/**/*.test.ts', 'test/**/*.test.ts'],
          exclude: [...ALONE, ...TOOLCHAINS, ...DEPLOYMENTS, ...LONG],
          // Each file would otherwise load the stand-ins, and compile their schemas, anew.
          isolate: false,
        },
      },
    ],
  },
})
