export type Language = 'en' | 'zh'

/** The language to answer in. Code and logs are English in any message, so a little Han decides. */
export const languageOf = (text: string): Language =>
  /\p{Script=Han}{2}|^\s*\p{Script=Han}\P{L}*$/u.test(
    text.replaceAll(/```[^]*?```|`[^`]*`|"[^"\n]*"|@\S{1,12}(?=\s)/g, ''),
  )
    ? 'zh'
    : 'en'
