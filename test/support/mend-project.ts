import { play } from '@remit/simulator'
import { expect } from 'vitest'
import { git } from './local-repository.ts'
import { bash, submit } from './scripts.ts'
import { until } from './until.ts'

/**
 * Plays a Ticket with no settings on a project whose test wants `source` to hold 42. The agent
 * submits a wrong change, and then a right one. `shown` is what the failure must tell it.
 */
export async function mendProject(world, { files, source, shown, command }) {
  const change = (from, to) => bash(`sed -i s/${from}/${to}/ ${source}`)
  const shop = await world.repository({
    files,
    agent: play(change('42', '41'), submit(), change('41', '40+2'), submit()),
  })

  await shop.ask()

  const pull = await until(() => shop.pullRequests[0], 400_000)
  const failure = shop.agentCalls().at(-1).toolResults[1]
  expect(failure).toContain(`\`${command}\` failed on a clean checkout of your commit:`)
  expect(failure).toContain(shown)
  expect(pull.body).toContain(`**Verified:** \`${command}\` passed`)
  expect(await git(shop.gitDirectory, ['diff', '--name-only', 'main', pull.head])).toBe(source)
}

/** A JavaScript package. Its test also fails if `needs` cannot be required. */
export const nodePackage = (dir, manifest = {}, needs = 'node:fs') => ({
  [`${dir}package.json`]: JSON.stringify({
    name: 'shop',
    version: '1.0.0',
    scripts: { test: 'node test.js' },
    ...manifest,
  }),
  [`${dir}total.js`]: 'module.exports = 42\n',
  [`${dir}test.js`]: `require('${needs}'); require('assert').equal(require('./total'), 42, 'total is off')`,
})
