import { extname } from 'node:path/posix'

/** A URL whose host nobody else can reach: loopback, a container's name, or a reserved name. */
const FIXTURE_URL =
  /:\/\/[^@/\s]*@(?:[a-z][\w-]*|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|(?:[\w-]+\.)*(?:example\.(?:com|org|net)|example|test|invalid|localhost))(?![\w.@-])/i

let loading: ReturnType<typeof load> | undefined

async function load() {
  const [{ lintSource }, preset, { secretLintProfiler }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
    import('@secretlint/profiler'),
  ])
  // It would keep timings of every file for as long as the process lives.
  secretLintProfiler.setEnabled(false)
  // That rule obeys `secretlint-disable` comments, which an agent can write.
  const rules = preset.rules
    .filter((rule) => rule.meta.id !== '@secretlint/secretlint-rule-filter-comments')
    .map((rule) => ({ id: rule.meta.id, rule }))
  return { lintSource, rules }
}

/** The stretches of text that secretlint takes for secrets. */
export async function lintSecrets(text: string, path: string): Promise<string[]> {
  const { lintSource, rules } = await (loading ??= load())
  const extension = extname(path)
  const { messages } = await lintSource({
    source: {
      content: text,
      filePath: path,
      // For `.p12`, a rule would open the path on this machine's disk.
      ext: extension === '.p12' ? '' : extension,
      contentType: 'text',
    },
    options: { config: { rules }, noPhysicFilePath: true },
  })
  return messages
    .map(({ range: [start, end] }) => {
      // Some rules end their range before the secret ends.
      const rest = /^[\w/+=.-]*/.exec(text.slice(end, end + 200))?.[0] ?? ''
      return text.slice(start, end) + rest
    })
    .filter((found) => !FIXTURE_URL.test(found))
}
