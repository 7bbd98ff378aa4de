import { toStorable } from '@remit/core/text'
import { bigint, customType, timestamp } from 'drizzle-orm/pg-core'

/** JSON escapes NUL and lone surrogates. A backslash is matched too, so that it starts no escape. */
const UNSTORABLE = /(\\\\)|\\u(?:0000|d[89a-f]..)/g

/** Like `toStorable` for each string, but several times quicker than a replacer. */
export const toStorableJson = (value: unknown) =>
  JSON.stringify(value).replaceAll(UNSTORABLE, (_, backslash = '\uFFFD') => backslash)

/** Text that a person or a model wrote. */
export const prose = customType<{ data: string }>({ dataType: () => 'text', toDriver: toStorable })

export const json = <T>() =>
  customType<{ data: T }>({ dataType: () => 'jsonb', toDriver: toStorableJson })()

export const bytes = customType<{ data: Uint8Array }>({ dataType: () => 'bytea' })

export const int8 = () => bigint({ mode: 'number' })

export const id = () => int8().primaryKey().generatedAlwaysAsIdentity()

export const instant = () => timestamp({ withTimezone: true })

export const now = () => instant().notNull().defaultNow()
