// The advice for a local repository. The Policy cannot name one, so its settings are options.
import type { FailureCause } from '../environment.ts'
import { code, type Language } from '../text.ts'
import type { Notice } from './notice.ts'

interface Wording {
  noTests: string
  ifMisdetected: string
  /** `hosts` is the options that allow the blocked ones. */
  fixes: (hosts: string) => Record<FailureCause['kind'], string>
  hooksAdvice: string
  blocked: (names: string[], hosts: string) => string
}

const english: Wording = {
  noTests:
    '**Not verified:** Remit found no tests to run. To name a command, use `--verify COMMAND`.',
  ifMisdetected:
    'Remit detected this command. If the tests are run in another way, use `--prepare COMMAND` and `--verify COMMAND`.',
  fixes: (hosts) => ({
    tool: 'Install it on the `PATH` of the user who runs Remit, and restart Remit. Or get it with `--prepare COMMAND` or `--set image=NAME`.',
    host: `To allow that, use ${hosts}.`,
    version:
      'Install that version for the user who runs Remit, and restart Remit. Or use an image that has it, with `--set image=NAME`.',
    service:
      'Start it with `--set services.db.run=COMMAND --set services.db.ready=COMMAND`, or name tests that do not need it with `--verify COMMAND`.',
    package: 'Install it with `--prepare COMMAND`, or use `--set image=NAME` for a system library.',
    'no-tests': 'Name the command that runs them with `--verify COMMAND`, or use `--verify off`.',
    timeout:
      'Allow more time with `--set timeoutMinutes=N`, or name a shorter command with `--verify COMMAND`.',
    limit: 'Raise the limit that the output names, as in `--set sandbox.memoryMegabytes=8192`.',
    install: 'Fix what the output says, or name a command that works with `--prepare COMMAND`.',
  }),
  hooksAdvice: 'To skip the hooks, use `--set hooks=off`.',
  blocked: (names, hosts) =>
    `My sandbox was not allowed to reach ${names.join(', ')}. If the work needs that, ask again with ${hosts}.`,
}

const chinese: Wording = {
  noTests: '**未验证**：Remit 没有找到可运行的测试。如需指定命令，请使用 `--verify COMMAND`。',
  ifMisdetected:
    '此命令由 Remit 自动识别。如果测试应以其他方式运行，请使用 `--prepare COMMAND` 和 `--verify COMMAND`。',
  fixes: (hosts) => ({
    tool: '请将其安装到运行 Remit 的用户的 `PATH` 中并重启 Remit，或用 `--prepare COMMAND` 或 `--set image=NAME` 提供它。',
    host: `如需放行，请使用 ${hosts}。`,
    version: '请为运行 Remit 的用户安装该版本并重启 Remit，或用 `--set image=NAME` 指定镜像。',
    service:
      '请用 `--set services.db.run=COMMAND --set services.db.ready=COMMAND` 启动它，或用 `--verify COMMAND` 指定不依赖它的测试。',
    package: '请用 `--prepare COMMAND` 安装它；如果是系统库，请使用 `--set image=NAME`。',
    'no-tests': '请用 `--verify COMMAND` 指定运行测试的命令，或使用 `--verify off`。',
    timeout: '请用 `--set timeoutMinutes=N` 延长时限，或用 `--verify COMMAND` 指定耗时更短的命令。',
    limit: '请调高输出里提到的限制，例如 `--set sandbox.memoryMegabytes=8192`。',
    install: '请根据输出修复问题，或用 `--prepare COMMAND` 指定可用的命令。',
  }),
  hooksAdvice: '如需跳过钩子，请使用 `--set hooks=off`。',
  blocked: (names, hosts) =>
    `我的沙箱未获准访问 ${names.join('、')}。如果工作需要，请加上 ${hosts} 重新提出需求。`,
}

const WORDINGS: Record<Language, Wording> = { en: english, zh: chinese }

/** An agent chooses the hosts that get blocked, and a person pastes these options into a shell. */
function optionsToAllow(hosts: string[]): string {
  const quoted = (text: string) =>
    /^[\w=.:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
  return code(hosts.map((host) => `--set ${quoted(`hosts=${host}`)}`).join(' '))
}

/** What replaces a catalogue's advice to change the repository's settings in the Policy. */
export function localAdvice(language: Language) {
  const { fixes, blocked, ...words } = WORDINGS[language]
  return {
    ...words,
    fix: ({ kind, names }: FailureCause) => fixes(optionsToAllow(names))[kind],
    blocked: (hosts: string[]) => blocked(hosts.map(code), optionsToAllow(hosts)),
  }
}

/** Whether a notice names only blocked hosts that an earlier result has named, with the remedy. */
export function repeatsHosts(notice: Notice, earlier: Notice[]): boolean {
  if (notice.type !== 'blocked') return false
  const named = earlier.flatMap((each) => {
    if (each.type !== 'result') return []
    const { verification } = each
    const causes = ['cause' in verification && verification.cause, verification.hookFailure?.cause]
    return causes.flatMap((cause) => (cause && cause.kind === 'host' ? cause.names : []))
  })
  return notice.hosts.every((host) => named.includes(host))
}
