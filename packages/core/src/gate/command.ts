const COMMANDS = {
  stop: ['停止', '停', '停下'],
  continue: ['继续'],
  status: ['状态', '进度'],
  approve: ['批准', '同意'],
  retry: ['重试'],
  mute: ['静音'],
  help: ['帮助'],
  login: ['登录'],
} as const

export type Command = keyof typeof COMMANDS

/** What can be done to one Ticket. `end` is final, so no word in a Thread stands for it. */
export type TicketCommand = Exclude<Command, 'help' | 'login'> | 'end'

const isCommand = (word: string): word is Command => Object.hasOwn(COMMANDS, word)

/** The command that these words are, if they are nothing more: "stop the crash" is a request. */
export function parseCommand(words: string): Command | null {
  const word = words
    .toLowerCase()
    .replaceAll(/\bplease\b|请|[\s\p{P}]/gu, '')
    .normalize('NFKC')
  if (isCommand(word)) return word
  const found = Object.entries(COMMANDS).find(([, words]) => words.some((each) => each === word))
  return found && isCommand(found[0]) ? found[0] : null
}
