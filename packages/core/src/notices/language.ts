export type Language = 'en' | 'zh'

/** The language to answer in. Code and logs are English in any message, so a little Han decides. */
export const languageOf = (text: string): Language =>
  /\p{Script=Han}{2}/u.test(text.replaceAll(/```[^]*?```|`[^`]*`|"[^"\n]*"/g, '')) ? 'zh' : 'en'
