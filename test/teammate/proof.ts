import { call, play } from '@remit/simulator'
import { expect, test } from 'vitest'
import { bash, submit } from '../support/scripts.ts'
import { until } from '../support/until.ts'
import { remitComments, said } from '../support/world.ts'
import { world } from './world.ts'

const HEADER = `const { test } = require('node:test'), { equal } = require('node:assert'), cart = require('./cart.js')\n`
const check = (name, call, wanted) => `test('${name}', () => equal(cart.${call}, ${wanted}))\n`
const write = (path, content) => call('write', { file_path: path, content })

const files = {
  'package.json': '{ "scripts": { "test": "node --test" } }\n',
  'cart.js': 'exports.total = (price, units) => price\nexports.tax = () => 1\n',
  'cart.test.js': HEADER + check('adds tax', 'tax()', 1),
}
const FIX = bash("sed -i 's/=> price/=> price * units/' cart.js")
const policy = { prepare: 'off', verify: 'npm test' }

test.concurrent('the proof follows the pull request, gives way to a newer push, and is not given for an altered script', async () => {
  const units = HEADER + check('counts units', 'total(2, 3)', 6)
  const shop = await world.repository({
    files,
    policy,
    agent: play(
      FIX,
      write('units.test.js', `${units}if (cart.total(2, 3) !== 6) setInterval(() => {}, 1000)\n`),
      submit(),
      bash("sed -i '$d' units.test.js"),
      submit(),
      bash("sed -i 's/node --test/true/' package.json; rm cart.test.js"),
      submit(),
    ),
  })

  // Without the fix, the first test never ends.
  const issue = await shop.ask()
  expect(await said(issue, 'I opened')).toMatch(/Verified:[^]*now running the new tests/)
  const [pull] = shop.pullRequests
  await pull.comment('bob', 'Drop the timer.')
  const proof =
    '**Proof:** the new tests fail without the fix, and pass with it: `units.test.js › counts units`.'
  expect(await said(pull, proof)).toContain('I pushed')
  await until(() => pull.body.includes(proof))
  await until(() => !remitComments(issue).some(({ body }) => body.includes('now running')))
  expect(pull.body).not.toContain('now running')
  expect(remitComments(pull)).toHaveLength(1)
  const { id, publications } = await shop.ticket('review')
  expect(publications.map((it) => it.evidence)).toEqual([[], [proof]])
  expect((await world.cli('tickets', String(id))).stdout).toContain('Proof: the new tests fail')

  await pull.comment('bob', 'Make it quicker.')
  const result = await said(pull, '**Not verified:**')
  expect(result).toContain(
    'alters what `verify` runs (`package.json: test`), and deletes tests (`adds tax`)',
  )
  expect(pull.body).not.toMatch(/Verified|Proof/)
  await shop.ticket('review')
  const looks = async () =>
    (await world.sql`select looks_wanted, looks_taken from upkeep where ticket_id = ${id}`)[0]
  const before = await looks()
  await shop.reportCheck(pull.head, { result: 'success' })
  await until(async () => {
    const { looks_wanted: wanted, looks_taken: taken } = await looks()
    return Number(wanted) > Number(before.looks_wanted) && wanted === taken
  })
  expect(pull.draft).toBe(true)
})

test.concurrent('a red base does not hide a new failure', async () => {
  const shop = await world.repository({
    files: { ...files, 'old.test.js': HEADER + check('was broken', 'tax()', 9) },
    policy: { ...policy, verify: 'node --test' },
    agent: play(bash("sed -i 's/=> 1/=> 2/' cart.js"), submit(), submit()),
  })
  const added = 'these tests fail only with it:** `cart.test.js › adds tax`.'
  expect(await said(await shop.ask('@remit raise the tax'), 'I opened')).toContain(added)
  expect(shop.agentCalls().at(-1).toolResults[1]).toContain(added)
})

/** The reply to a request whose agent makes these edits. */
async function resultOf(edits, more = {}) {
  const agent = play(...edits, submit())
  const shop = await world.repository({ files: { ...files, ...more }, policy, agent })
  return said(await shop.ask(), 'I opened')
}

const LOOSEN = bash(`sed -i "s/equal(cart.tax(), 1)/require('node:assert').ok(true)/" cart.test.js`)
const BREAK_TAX = bash("sed -i 's/=> 1/=> 2/' cart.js")

test.concurrent('a change that passes only with a loosened assertion is not verified', async () => {
  const result = await resultOf([BREAK_TAX, LOOSEN])
  expect(result).toContain('**Not verified:**')
  expect(result).toContain('(`cart.test.js`), and removes or loosens assertions (in `adds tax`)')
})

test.concurrent('a change that also passes with the assertions that it loosens is verified', async () => {
  expect(await resultOf([FIX, LOOSEN])).toMatch(/\*\*Verified:[^]*removes or loosens assertions/)
})

const DELETE = bash("sed -i '/adds tax/d' cart.test.js")
const SKIP = bash(`sed -i "s/^test(/test.skip(/" cart.test.js`)

test.concurrent.each([
  ['deleting', DELETE],
  ['skipping', SKIP],
])('a change that passes only by %s a test is not verified', async (_, edit) => {
  expect(await resultOf([BREAK_TAX, edit])).toMatch(
    /\*\*Not verified:\*\* `npm test` passes, but fails with the earlier version of `cart.test.js`/,
  )
})

test.concurrent('a change that also passes with the test that it deletes is verified', async () => {
  expect(await resultOf([FIX, DELETE])).toMatch(/\*\*Verified:[^]*deletes tests/)
})

test.concurrent('a change that moves a test with its code is verified', async () => {
  const move = 'mv cart.js bag.js; sed s/cart.js/bag.js/ cart.test.js >bag.test.js; rm cart.test.js'
  const result = await resultOf([bash(move)])
  expect(result).toContain('**Verified:**')
  expect(result).not.toContain('Check:')
})

test.concurrent('a change whose code ends the test runner is not verified', async () => {
  const result = await resultOf([BREAK_TAX, bash("echo 'process.exit(0)' >>cart.js")])
  expect(result).toMatch(/\*\*Not verified:[^]*alters what `verify` runs \(`cart.js`\)/)
})

test.concurrent('a script that runs before the tests may exit', async () => {
  const scripts = { pretest: 'node generate.js', test: 'node --test' }
  const more = {
    'package.json': JSON.stringify({ scripts }),
    'generate.js': "require('./make.js')\n",
    'make.js': '',
  }
  expect(await resultOf([bash("echo 'process.exit(0)' >make.js")], more)).toContain('**Verified:**')
})

test.concurrent('a program that a test starts may exit', async () => {
  const starts = `test('starts', () => require('node:child_process').execSync('node cli.js'))\n`
  const more = { 'cli.js': '', 'cli.test.js': HEADER + starts }
  const result = await resultOf([bash("echo 'process.exit(0)' >cli.js")], more)
  expect(result).toContain('**Verified:**')
  expect(result).not.toContain('Check:')
})
