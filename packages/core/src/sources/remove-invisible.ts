const INVISIBLE = /(@?)[[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]--[\t\n\r]]+/gv

/** People put an invisible character after `@` so as not to mention, and it must stay that way. */
export const removeInvisible = (text: string) =>
  text.replaceAll(INVISIBLE, (_, at: string) => at && '@ ')

/** Node's `stripVTControlCharacters` takes quadratic time on some input. */
export const removeColours = (text: string) =>
  text.replaceAll(/\p{Cc}(?<![\t\n\r])\[[\d;?]*[A-Za-z]/gu, '')
