// Picks the lines of a long log that say why a command failed.
import { removeColours } from '@remit/core'

const MAX_LINE_CHARS = 400
const REPORT_LINES = 24
const CONTEXT_LINES_BEFORE = 3
const CONTEXT_LINES_AFTER = 8

/** When more than `listed` tests fail, only a few are reported in full, and some more are named. */
const MANY = { reported: 2, listed: 8, lineChars: 200 }

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'))

/** What CI, pnpm, Turborepo or concurrently puts before each line. */
const PREFIX = /^(?:\d{4}-[\d-]+T[\d:.]+Z )?(?:[\w@/.-]+[ :]test[\w:-]*:(?: |$)|\[\d+\] )?/

/** A test that did not fail, whatever its name says. */
const PASSED = anyOf(
  /^\s*(?:[✓✔√○↓] |ok\b|PASS\b|--- (?:PASS|SKIP)|=== RUN |# Subtest: )/,
  /\.\.\. (?:ok|ignored|skipped)\b/,
  /\b(?:PASSED|SKIPPED|XFAIL)\b/,
  /Failures: 0, Errors: 0/,
  /^\s*not ok .*# (?:TODO|SKIP)/,
)

/** Blank lines, rows of a coverage table, the stack frames of libraries, and Python's bare objects. */
const FILLER = anyOf(
  /^\s*$/,
  /^[^|]*(?:\| *[\d.]+ *){4}\|/,
  /^\S+(?: +\d+){2,4} +[\d.]+%/,
  /^\s+at (?:.*(?:node_modules\/|node:|\/rustc\/)|java\.base\/|org\.(?:junit|apache\.maven|gradle)\.)/,
  /^\s+\d+: +(?:<?(?:core|std|alloc)::|__rustc)/,
  /^\w+ = <\S+ \S+ at 0x[\da-f]+>$/,
)

/** A test runner names a failure. The first group that matches is the test's name. */
const FAILED = anyOf(
  /^\s*--- FAIL: (\S+)/, // Go
  /^test (\S+) .*\.\.\. FAILED$|^---- \S.* stdout ----$/, // Cargo
  /^\s*(?:● (?!Console$)|FAIL\b|[✕×✖✘✗] )/, // Jest, Vitest, node:test, AVA
  /^\s*(?:\d+\) \S|not ok\b)/, // Mocha, Jasmine, RSpec, TAP
  /^ {2}\S.* › /, // AVA
  /^_+ \S.* _+$|^(?:FAILED|ERROR) \S+(?:::|\.py)|^ERROR: \w+ \(/, // pytest, unittest
  /<<< (?:FAILURE|ERROR)!$|^\[ERROR\] {2,}\S|^(?:Failed tests|Tests in error):/, // Maven
  /\S FAILED$|^\* What went wrong:|^\[ {2}FAILED {2}\]/, // Gradle, GoogleTest
)

/** A compiler or a linter names one. */
const REJECTED = anyOf(
  /\berror TS\d+:|^\s+\d+:\d+ +error /, // TypeScript, ESLint
  /^error\[E\d+\]|^\S+\.go:\d+:\d+: |^panic: /, // Rust, Go
  /^\S+:\d+(?::\d+)?: (?:fatal )?error\b|^\[ERROR\] \S+:\[\d+,\d+\]/, // GCC, javac, mypy
)

/** From here on, a runner repeats the failures that it has listed, with their messages. */
const SUMMARY = /^\s*(?:\d+ failing|✖ failing tests:|[Ff]ailures:|─|=+ FAILURES =+)$|⎯ Failed Tests/

/** Go and Cargo can print a test's message long before they say that it failed. */
const OUTPUT_OF = /^=== (?:RUN|NAME|CONT) +(\S+)|^thread '([^']+)'.* panicked/

/** The line of a report with the message, with the most reliable pattern first. */
const MESSAGES = [
  /^E {2,}\S|^thread '.* panicked|^\s+\S+_test\.go:\d+: /,
  /^\s*[\w.]*(?:Error|Exception)\b|^\s+(?:error:|Difference|expect\()/,
]

/** How a runner counts its failures. */
const TOTAL = /\b\d+ fail|\bfail(?:ed|ures)?[:= ]+\d/i

const ASSERTION = /assert\w*(?:error|failed)|assertion\b.*\bfailed/i
const ERROR_WORDS = /\b(error|fail(s|ed|ure|ing)?|panic(ked)?|exception|traceback)\b|Error\b/i

export const withoutPrefix = (line: string) => line.slice(0, MAX_LINE_CHARS).replace(PREFIX, '')
const nameIn = (pattern: RegExp, line: string) => pattern.exec(line)?.slice(1).find(Boolean)

/**
 * The part of a command's output or a CI log that is likeliest to say why it failed. Room goes
 * first to how it ended, then to the failures that a tool reports, then to other lines that mention
 * errors.
 */
export function relevantPart(log: string, maxChars: number): string {
  const all = removeColours(log).trimEnd().split(/\r?\n/)
  // What follows the last error that the runner reports is its clean-up.
  const end = all.findLastIndex((line) => line.startsWith('##[error]')) + 1 || all.length
  const raw = all.slice(0, end)
  const whole = raw.join('\n')
  if (whole.length <= maxChars) return whole

  const lines = raw.map(withoutPrefix)
  const isFiller = lines.map((line) => FILLER.test(line))
  const isPassed = lines.map((line) => PASSED.test(line))
  const isUseful = (index: number) => isFiller[index] === false && !isPassed[index]
  const reports = findReports(lines, isPassed, isUseful)
  const isFailure = (index = 0) => FAILED.test(lines[index] ?? '')
  const few = pickFew(
    reports.filter(([start]) => isFailure(start)),
    lines,
  )
  const maxLineChars = Math.min(few ? MANY.lineChars : MAX_LINE_CHARS, maxChars / 8)
  const shown = raw.map((line) => line.slice(0, maxLineChars).toWellFormed())

  const kept = new Set<number>()
  let used = 0
  /** Keeps lines until one would take the excerpt past this share of its room. */
  function keep(indexes: Iterable<number>, share: number) {
    for (const index of indexes) {
      if (kept.has(index)) continue
      // Count its line break, and a possible ellipsis.
      const chars = (shown[index]?.length ?? 0) + 3
      if (used + chars > maxChars * share) return
      kept.add(index)
      used += chars
    }
  }
  const useful = [...lines.keys()].filter(isUseful)
  function* around(pattern: RegExp, maxPlaces: number) {
    const seen = new Set<string>()
    for (const index of useful) {
      if (seen.size === maxPlaces) return
      if (!pattern.test(lines[index] ?? '')) continue
      const shape = lines[index]?.replaceAll(/\d+/g, '') ?? ''
      if (seen.has(shape)) continue
      seen.add(shape)
      yield* range(index - CONTEXT_LINES_BEFORE, index + CONTEXT_LINES_AFTER + 1).filter(isUseful)
    }
  }

  const ending = useful.slice(-8).toReversed()
  if (few) {
    keep(
      ending.filter((index, back) => back === 0 || TOTAL.test(lines[index] ?? '')),
      0.15,
    )
    keep(few.reported, 0.7)
    keep(few.listed, 0.9)
    keep(reports.filter(([start]) => REJECTED.test(lines[start ?? 0] ?? '')).flat(), 1)
  } else {
    keep(ending, 0.15)
    keep(reports.filter((report) => report.length > 1).flat(), 0.8)
    const headings = reports.flatMap((report) => report.slice(0, 1))
    keep(headings, 1)
    // Passing tests print errors too, so these get little room beside a report.
    const [maxPlaces, share] = reports.length > 0 ? [2, 0.5] : [Infinity, 0.8]
    keep(around(ASSERTION, maxPlaces), share)
    keep(around(ERROR_WORDS, maxPlaces), share)
  }
  if (reports.length === 0) keep(useful.toReversed(), 1)
  if (kept.size === 0) keep([...lines.keys()].toReversed(), 1)

  let isGap = false
  return shown
    .flatMap((line, index) => {
      const wasGap = isGap
      isGap = !kept.has(index) && (wasGap || lines[index]?.trim() !== '')
      const isInList = few?.listed.slice(1).includes(index)
      return kept.has(index) ? [...(wasGap && !isInList ? ['…'] : []), line] : []
    })
    .join('\n')
}

/** Of many failing tests, the lines of the first reports that differ, and a list of names. */
function pickFew(reports: number[][], lines: string[]) {
  const { detailed = [], bare = [] } = Object.groupBy(reports, (report) =>
    report.length > 1 ? 'detailed' : 'bare',
  )
  if (Math.max(detailed.length, bare.length) <= MANY.listed) return null
  // The cases of one test fail with the same lines, below their own headings.
  const byBody = Map.groupBy(detailed, (report) =>
    report
      .slice(1)
      .map((index) => lines[index])
      .join('\n'),
  )
  const reported = [...byBody.values()].slice(0, MANY.reported).flatMap(([first = []]) => first)
  // A runner's own list has a line for each failure.
  const named = (bare.length > MANY.listed ? bare : detailed).flatMap((report) =>
    report.slice(0, 1),
  )
  return {
    reported,
    listed: named.filter((index) => !reported.includes(index)).slice(0, MANY.listed),
  }
}

/** The lines in which a test runner names a failure, less their numbers and times. */
export function failedTests(log: string): Set<string> {
  const lines = log.split(/\r?\n/).map(withoutPrefix)
  const failed = lines.filter((line) => FAILED.test(line) && !PASSED.test(line))
  return new Set(failed.map((line) => line.replaceAll(/[\d.]+ ?m?s\b|\d+/g, '').trim()))
}

/** Whether a compiler or a linter names an error. */
export const isRejected = (log: string) =>
  log.split(/\r?\n/).some((line) => REJECTED.test(withoutPrefix(line)))

const range = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) => from + index)

/** The lines to show for each failure, with the detailed reports first. */
function findReports(lines: string[], isPassed: boolean[], isUseful: (index: number) => boolean) {
  const failedNames = new Set(lines.map((line) => nameIn(FAILED, line)))
  failedNames.delete(undefined)
  const isHeading = lines.map(
    (line, index) =>
      failedNames.has(nameIn(OUTPUT_OF, line)) ||
      (!isPassed[index] && (FAILED.test(line) || REJECTED.test(line))),
  )

  const reports: number[][] = []
  let fileName = 0
  for (const [start, heading] of lines.entries()) {
    if (/^\S/.test(heading)) fileName = start
    if (!isHeading[start]) continue
    // ESLint names a file once, above its findings.
    if (/^\s+\d+:\d+ /.test(heading)) {
      reports.push([fileName, start])
      continue
    }
    const body: number[] = []
    for (let index = start + 1; index < lines.length && !isHeading[index]; index++) {
      // The code that a report quotes may look like a passing test, but is indented or numbered.
      if (isPassed[index] && !/^(?:\s{4}|[E>] )/.test(lines[index] ?? '')) break
      if (isUseful(index)) body.push(index)
    }
    const message =
      MESSAGES.map((sign) => body.findIndex((index) => sign.test(lines[index] ?? ''))).find(
        (found) => found !== -1,
      ) ?? 0
    const from = message < REPORT_LINES / 2 ? 0 : message - 3
    const lead = from > 0 ? body.slice(0, 2) : []
    reports.push([start, ...lead, ...body.slice(from, from + REPORT_LINES)])
  }

  const summary = lines.findIndex((line) => SUMMARY.test(line))
  const isListed = ([start = 0]: number[]) => Number(start < summary)
  return reports.toSorted((a, b) => isListed(a) - isListed(b))
}
