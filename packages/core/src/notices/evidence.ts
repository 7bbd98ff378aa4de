// The lines of a result that say what its tests prove.
import type { Evidence, Names, Proof } from '../proof.ts'
import { code, type Language } from '../text.ts'

interface Wording {
  list: (names: string[], more: number) => string
  failsWithout: (tests: string, isPassing: boolean) => string
  proof: Record<Exclude<Proof['state'], 'fails-without' | 'dropped'>, string>
  addsFailures: (tests: string) => string
  sameFailures: (tests: string) => string
  changes: Record<'deleted' | 'skipped' | 'weakened' | 'altered', (names: string) => string>
  caution: (changes: string[]) => string
  oldTestsFail: (command: string, files: string) => string
}

const english: Wording = {
  list: (names, more) => names.join(', ') + (more > 0 ? ` and ${more} more` : ''),
  failsWithout: (tests, isPassing) =>
    `**Proof:** the new tests fail without the fix, and ${isPassing ? 'pass' : 'pass or are skipped'} with it${tests && `: ${tests}`}.`,
  proof: {
    pending: 'I am now running the new tests without the fix.',
    'passes-either-way':
      '**No proof:** the new tests pass either way, with or without the fix, or `verify` does not run them.',
    'cannot-run':
      '**No proof:** without the fix the new tests cannot run, as they need code or a dependency that the base lacks.',
    'red-base':
      '**No proof:** the base fails anyway, and I found no new test that fails there for lack of the fix.',
    unfinished: '**No proof:** the run of the new tests without the fix did not finish.',
  },
  addsFailures: (tests) =>
    `The command also fails without this change, but **these tests fail only with it:** ${tests}.`,
  sameFailures: (tests) =>
    `The command also fails without this change, which adds no failing test. Failing on both: ${tests}.`,
  changes: {
    deleted: (names) => `deletes tests (${names})`,
    skipped: (names) => `skips tests (in ${names})`,
    weakened: (names) => `removes or loosens assertions (in ${names})`,
    altered: (names) => `alters what \`verify\` runs (${names})`,
  },
  caution: (changes) => `**Check:** this change ${changes.join(', and ')}.`,
  oldTestsFail: (command, files) =>
    `**Not verified:** ${command} passes, but fails with the earlier version of ${files}, where this change deletes or skips tests. That is expected if those tests no longer apply.`,
}

const chinese: Wording = {
  list: (names, more) => names.join('、') + (more > 0 ? ` 及另外 ${more} 项` : ''),
  failsWithout: (tests, isPassing) =>
    `**证据**：新测试在没有此修复时失败，有此修复时${isPassing ? '通过' : '通过或被跳过'}${tests && `：${tests}`}。`,
  proof: {
    pending: '我正在不带此修复的代码上运行新测试。',
    'passes-either-way':
      '**无法证明**：无论有没有此修复，新测试都能通过，或者 `verify` 没有运行它们。',
    'cannot-run': '**无法证明**：没有此修复时新测试无法运行，因为基线缺少它们所需的代码或依赖。',
    'red-base': '**无法证明**：基线本来就失败，我没有发现因缺少此修复而失败的新测试。',
    unfinished: '**无法证明**：在不带此修复的代码上运行新测试未能完成。',
  },
  addsFailures: (tests) =>
    `没有此改动时该命令同样失败，但**以下测试只在有此改动时失败**：${tests}。`,
  sameFailures: (tests) =>
    `没有此改动时该命令同样失败，此改动没有新增失败的测试。两边都失败的测试：${tests}。`,
  changes: {
    deleted: (names) => `删除了测试（${names}）`,
    skipped: (names) => `跳过了测试（位于 ${names}）`,
    weakened: (names) => `删除或放宽了断言（位于 ${names}）`,
    altered: (names) => `改变了 \`verify\` 运行的内容（${names}）`,
  },
  caution: (changes) => `**请检查**：此改动${changes.join('，并且')}。`,
  oldTestsFail: (command, files) =>
    `**未验证**：${command} 通过，但换回改动前的 ${files} 后失败，此改动删除或跳过了其中的测试。如果这些测试已不再适用，这是正常的。`,
}

const WORDINGS: Record<Language, Wording> = { en: english, zh: chinese }

const listOf = ({ first, total }: Names, say: Wording) =>
  say.list(first.map(code), total - first.length)

/** The verdict on a change that passes only without the tests that it deletes or skips. */
export function oldTestsVerdict(command: string, files: Names, language: Language): string {
  const say = WORDINGS[language]
  return say.oldTestsFail(code(command), listOf(files, say))
}

/** At most one line each for the comparison by test, the proof, and changes to the tests. */
export function evidenceLines(evidence: Evidence, language: Language): string[] {
  const say = WORDINGS[language]
  const list = (names: Names) => listOf(names, say)
  const { proof, byTest } = evidence
  const lines: string[] = []
  if (byTest?.added.total) lines.push(say.addsFailures(list(byTest.added)))
  else if (byTest) lines.push(say.sameFailures(list(byTest.shared)))

  // An exit code of 0 does not tell a test that passed from one that was skipped.
  if (proof?.state === 'fails-without')
    lines.push(say.failsWithout(list(proof.tests), !evidence.skipped))
  else if (proof && proof.state !== 'dropped') lines.push(say.proof[proof.state])

  const changes = (['altered', 'deleted', 'skipped', 'weakened'] as const).flatMap((kind) =>
    evidence[kind] ? say.changes[kind](list(evidence[kind])) : [],
  )
  return changes.length > 0 ? [...lines, say.caution(changes)] : lines
}
