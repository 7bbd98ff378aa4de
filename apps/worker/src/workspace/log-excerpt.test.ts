import { expect, test } from 'vitest'
import { relevantPart } from './log-excerpt.ts'

const noise = (word) => Array.from({ length: 5000 }, (_, index) => `${word} ${index}`)

test('keeps the cause and the end of the failing step, and drops the clean-up', () => {
  const log = [
    ...noise('installing'),
    'AssertionError: expected 2',
    '  at cart.test.ts:9',
    ...noise('passed'),
    '##[error]Process completed with exit code 1.',
    ...noise('cleaning'),
  ]
  const part = relevantPart(log.join('\n'), 2000)
  expect(part).toMatch(/expected 2\n {2}at cart.test.ts:9[^]*…[^]*passed 4999\n.*exit code 1\.$/)
})

test('stays within its limit, however much goes wrong', () => {
  const part = relevantPart([...noise('error'), 'x'.repeat(1e6)].join('\n'), 2000)
  expect(part.length).toBeLessThanOrEqual(2000)
  expect(part).toMatch(/^error 0\n/)
})

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n')

const EXPECTED_TRACES = times(
  100,
  (index) => `TypeError: request ${index} failed\n    at send (src/send.js:${index}:1)`,
)
const COVERAGE = times(200, (index) => ` error-${index}.js |   50 |   100 |   0 |   50.5 | 1-4`)

/** For each tool: how it prints a passing test, and its report of one that fails. */
const TOOLS = {
  Jest: ['  ✓ #', '  ● sums the cart\n\n    expect(received).toBe(expected)\n\n    Received: 41'],
  Vitest: ['   ✓ # 1ms', ' FAIL  a.test.ts > sums the cart\nAssertionError: expected 41 to be 42'],
  Mocha: ['  ✔ #', '  1 failing\n\n  1) shop\n       sums the cart:\n\n      Error: got 41'],
  AVA: ['  ✔ #', '  ─\n\n  a › sums the cart\n\n  Difference:\n\n  - 41\n  + 42'],
  'node:test': ['✔ # (1ms)', '✖ failing tests:\n\n✖ sums the cart (1ms)\n  Error: got 41'],
  TAP: ['ok 1 - #', "not ok 2 - sums the cart\n  ---\n  error: 'got 41'"],
  pytest: [
    'a.py::# PASSED [ 1%]',
    `____ test_sums_the_cart ____\n${times(300, () => '    step()')}\nE   assert 41 == 42`,
  ],
  unittest: ['# ... ok', 'FAIL: test_sums_the_cart (a.T)\n------\nTraceback:\nKeyError: 41'],
  'go test -v': [
    '=== RUN   #\n--- PASS: # (0.00s)',
    `=== RUN   TestSumsTheCart\n    a_test.go:9: got 41\n${times(300, () => 'closing')}\n--- FAIL: TestSumsTheCart (0.00s)`,
  ],
  Cargo: [
    'test # ... ok',
    `thread 'sums_the_cart' panicked at a.rs:1:1:\ngot 41\n${times(300, () => 'closing')}\ntest sums_the_cart ... FAILED`,
  ],
  Maven: [
    '[INFO] Tests run: 1, Failures: 0, Errors: 0 -- in #',
    '[ERROR] CartTest.sumsTheCart -- Time elapsed: 0 s <<< ERROR!\njava.io.IOException: got 41',
  ],
  Gradle: ['A > # PASSED', 'CartTest > sumsTheCart FAILED\n    java.io.IOException: got 41'],
  tsc: ['#', "sums-the-cart.ts(1,7): error TS2322: Type '41' is not assignable."],
  ESLint: ["  1:1  warning  '#' is unused", 'sums-the-cart.js\n  2:1  error  got 41  some-rule'],
}

test.each(Object.entries(TOOLS))('finds the failure among the noise of %s', (_, [pass, report]) => {
  const passing = times(300, (index) => pass.replaceAll('#', `fails with an Error ${index}`))
  const log = [EXPECTED_TRACES, passing, report, passing, EXPECTED_TRACES, COVERAGE].join('\n')
  const inWorkspace = log.replaceAll(/^/gm, '\u001B[36mweb:test: \u001B[0m')
  for (const part of [relevantPart(log, 3000), relevantPart(inWorkspace, 3000)]) {
    expect(part).toMatch(/sums.?the.?cart/i)
    expect(part).toMatch(/(got|expected|Received:|assert|Error:|-|Type) '?41\b/)
    expect(part).not.toContain('error-199.js')
    expect(part.length).toBeLessThanOrEqual(3000)
  }
})

test('of hundreds of failures, the first have their messages', () => {
  const listed = times(300, (index) => `  ${index}) case ${index}\nretrying`)
  const reported = times(300, (index) => `  ${index}) case ${index}:\n     Error: cause ${index}`)
  const part = relevantPart([listed, '  300 failing', reported].join('\n'), 3000)
  expect(part).toContain('case 0:\n     Error: cause 0\n  1) case 1:')
})

test.each(['\u001B]a', '--- FAIL: TestSomething (0.00s)\n', ' '])(
  '4 MB of %j do not stall it',
  (unit) => {
    const before = process.cpuUsage()
    const part = relevantPart(`${unit.repeat(4e6 / unit.length)}.`, 6000)
    expect(process.cpuUsage(before).user / 1000).toBeLessThan(5000)
    expect(part.length).toBeLessThanOrEqual(6000)
  },
)

test('of many failures, a few that differ are reported, and a few more are listed', () => {
  const report = (index) =>
    `____ test_cart[${index}] ____\n\nself = <a.T object at 0x7f${index}>\nE   assert ${Math.floor(index / 2)} == ${'9'.repeat(500)}`
  const listed = times(40, (index) => `FAILED a.py::test_cart[${index}]`)
  const log = [
    '=== FAILURES ===',
    times(40, report),
    '=== short test summary info ===',
    listed,
    '  the rest of the last message',
    '=== 40 failed ===',
  ]
  const part = relevantPart(log.join('\n'), 6000)
  expect(part.match(/(?<=^_+ )\S+/gm)).toEqual(['test_cart[0]', 'test_cart[2]'])
  expect(part).toContain(
    `${times(8, (index) => `FAILED a.py::test_cart[${index}]`)}\n…\n=== 40 failed ===`,
  )
  expect(part).not.toMatch(/.{201}|object at/)
})
