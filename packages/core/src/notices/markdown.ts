const fenceFor = (text: string, atLeast: number) =>
  '`'.repeat(
    (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), atLeast),
  )

/** Inline code that no text can break out of. */
export function code(text: string): string {
  const fence = fenceFor(text, 1)
  const padding = fence.length > 1 ? ' ' : ''
  return fence + padding + text.replaceAll(/[\r\n]+/g, ' ') + padding + fence
}

/** A code block that no text can break out of. */
export function codeBlock(text: string): string {
  const fence = fenceFor(text, 3)
  return `${fence}\n${text.trimEnd()}\n${fence}`
}

/** A finding's file and line. Null if it is in a commit's message. */
export const whereFound = ({ path, line }: { path: string | null; line?: number }) =>
  path === null ? null : code(line ? `${path}:${line}` : path)
