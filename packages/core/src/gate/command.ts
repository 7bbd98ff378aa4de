const COMMANDS = {
  stop: ['停止', '停', '停下'],
  continue: ['继续'],
  status: ['状态', '进度'],
  approve: ['批准', '同意'],
  'not-secret': ['notsecret', 'notasecret', '不是密钥'],
  publish: ['发布'],
  discard: ['丢弃'],
  retry: ['重试'],
  mute: ['静音'],
  unmute: ['取消静音', '解除静音'],
  help: ['帮助'],
  login: ['登录'],
} as const

export type Command = keyof typeof COMMANDS

/** What can be done to one Ticket. `end` is final, so no word in a Thread stands for it. */
export type TicketCommand = Exclude<Command, 'help' | 'login'> | 'end'

const isCommand = (word: string): word is Command => Object.hasOwn(COMMANDS, word)

/** These grant, spend and hide nothing, so they count even when they are put as a question. */
const HARMLESS: Command[] = ['stop', 'status', 'help']

/** A question mark of any script, or an ellipsis. NFKC has folded the other forms into these. */
const DOUBT = /[?¿‽؟⸮՞]|\.\.|。。|⋯/u

/** The command that these words are, if they are nothing more: "stop the crash" is a request. */
export function parseCommand(words: string): Command | null {
  const plain = words.normalize('NFKC').toLowerCase()
  const word = plain.replaceAll(/\bplease\b|请|[\s\p{P}]/gu, '')
  const [name = word] =
    Object.entries(COMMANDS).find(([, words]) => words.some((each) => each === word)) ?? []
  if (!isCommand(name)) return null
  return DOUBT.test(plain) && !HARMLESS.includes(name) ? null : name
}
