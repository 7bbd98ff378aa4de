// Has no imports, because the panel and the sandbox's bundle use it.

export const MAX_TITLE_CHARS = 100

/** What replaces a secret. No commit may add it, so it is a text that repositories do not use. */
export const MASK = '[masked-by-remit]'
/** What replaced one in 0.1.0. */
export const OLD_MASK = '[masked]'

/** One line that is short enough for a Ticket's title. */
export const toTitle = (text: string) =>
  text.replaceAll(/\s+/g, ' ').trim().slice(0, MAX_TITLE_CHARS).toWellFormed()

/** Keeps about `maxChars` in all, half from each end, and marks the cut. */
export function truncateMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const half = Math.ceil(maxChars / 2)
  return `${text.slice(0, half)}\n[…]\n${text.slice(text.length - half)}`.toWellFormed()
}

/** Replaces NUL and lone surrogates, which Postgres refuses. */
export const toStorable = (text: string) => text.toWellFormed().replaceAll('\0', '\uFFFD')

/** `toStorable` as a reviver for `JSON.parse`. */
export const storableStrings = (_key: string, value: unknown) =>
  typeof value === 'string' ? toStorable(value) : value

const INVISIBLE = /(@?)[[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]--[\t\n\r]]+/gv

/** Replaces an invisible character after `@` with a space, so that removing it makes no mention. */
export const removeInvisible = (text: string) =>
  text.replaceAll(INVISIBLE, (_, at: string) => at && '@ ')

/** Node's `stripVTControlCharacters` takes quadratic time on some input. */
export const removeColours = (text: string) =>
  text.replaceAll(/\p{Cc}(?<![\t\n\r])\[[\d;?]*[A-Za-z]/gu, '')

export type Language = 'en' | 'zh'

export type Bilingual = Record<Language, string>

export const bilingual = (en: string, zh: string): Bilingual => ({ en, zh })

/** For the words of a model or an error, which have no translation. */
export const verbatim = (text: string) => bilingual(text, text)

export function sentences(...parts: (Bilingual | false)[]): Bilingual {
  const given = parts.filter((part) => part !== false)
  return bilingual(given.map(({ en }) => en).join(' '), given.map(({ zh }) => zh).join(' '))
}

/**
 * The language to answer in. Code and logs are English in any message, so two Han characters are
 * enough for Chinese.
 */
export const languageOf = (text: string): Language =>
  /\p{Script=Han}{2}|^\s*\p{Script=Han}\P{L}*$/u.test(
    text.replaceAll(/```[^]*?```|`[^`]*`|"[^"\n]*"|@\p{Script=Han}{1,8}(?=\s)/gu, ''),
  )
    ? 'zh'
    : 'en'

/** Null for fewer than three English words, which people also type in a Chinese discussion. */
export function shownLanguage(text: string): Language | null {
  if (languageOf(text) === 'zh') return 'zh'
  return (text.match(/\p{L}+/gu)?.length ?? 0) < 3 ? null : 'en'
}

/** Two decimals, or four for an amount under one cent. */
export const dollars = (micros: number) =>
  `$${(micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2)}`

/** Marks an amount of which some part is an estimate. */
export const roughDollars = (micros: number, estimatedMicros = 0) =>
  `${estimatedMicros > 0 ? '≈' : ''}${dollars(micros)}`

export const count = (amount: number) => amount.toLocaleString('en-US')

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
