import { PermanentError } from '@remit/core'

/** What Feishu's error codes call for. Any other is taken to be passing. */
const CODES = {
  busy: [99991400, 230020, 230049],
  token: [99991661, 99991663],
  quota: [99991403],
  setup: [99991672, 230027, 230006, 230013, 232025],
  /** The bot is out of the chat, or may not speak there. */
  chat: [230002, 230035, 230038, 232006, 232009, 232010, 232011, 232033],
  /** The message, topic or file is gone, hidden from the bot, or too old to be edited. */
  gone: [230011, 230110, 230019, 230031, 230050, 230073, 231003, 234003, 234043],
  thread: [230071, 230072],
  format: [230025, 230099, 230001, 230054],
  content: [230022, 230028],
}

type Kind = keyof typeof CODES

const KIND_OF = new Map(
  Object.entries(CODES).flatMap(([kind, codes]) => codes.map((code) => [code, kind])),
)

const REMEDIES: Partial<Record<string, string>> = {
  quota: "The tenant's monthly API quota is spent. Raise it, or wait for the next month.",
  setup: 'Give the app the scopes in docs/feishu.md, enable its bot, and publish a new version.',
  chat: "Check the chat's id, add the bot to it, and let it speak there.",
} satisfies Partial<Record<Kind, string>>

export const isOfKind = (code: number, ...kinds: Kind[]) =>
  kinds.some((kind) => CODES[kind].includes(code))

/** Feishu would answer the same call in the same way again. */
export class Refusal extends PermanentError {
  override name = 'Refusal'
  code: number

  constructor(code: number, message: string) {
    super(message)
    this.code = code
  }
}

export function failure(code: number, reason: string): Error {
  const kind = KIND_OF.get(code)
  const remedy = kind && REMEDIES[kind]
  const message = [`Feishu answered ${code}: ${reason}`, remedy].filter(Boolean).join(' ')
  const isPassing = !kind || isOfKind(code, 'busy', 'token')
  return isPassing ? new Error(message) : new Refusal(code, message)
}

export const isRefusal = (error: unknown, ...kinds: Kind[]): error is Refusal =>
  error instanceof Refusal && isOfKind(error.code, ...kinds)

/** Null if Feishu refuses in one of these ways. */
export const unlessRefused = <T>(call: Promise<T>, ...kinds: Kind[]): Promise<T | null> =>
  call.catch((error: unknown) => {
    if (isRefusal(error, ...kinds)) return null
    throw error
  })
