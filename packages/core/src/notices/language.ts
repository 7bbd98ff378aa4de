export type Language = 'en' | 'zh'

/** The language to answer in. Code and logs are English in any message, so a little Han decides. */
export const languageOf = (text: string): Language =>
  /\p{Script=Han}{2}|^\s*\p{Script=Han}\P{L}*$/u.test(
    text.replaceAll(/```[^]*?```|`[^`]*`|"[^"\n]*"|@\p{Script=Han}{1,8}(?=\s)/gu, ''),
  )
    ? 'zh'
    : 'en'
