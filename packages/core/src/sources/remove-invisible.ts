const INVISIBLE = /(@?)[[\p{Default_Ignorable_Code_Point}\p{Cc}\uFFF9-\uFFFB]--[\t\n\r]]+/gv

/** People put an invisible character after `@` so as not to mention, and it must stay that way. */
export const removeInvisible = (text: string) =>
  text.replaceAll(INVISIBLE, (_, at: string) => at && '@ ')
