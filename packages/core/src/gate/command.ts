const COMMANDS = {
  stop: ['停止', '停', '停下'],
  continue: ['继续'],
  status: ['状态', '进度'],
  approve: ['批准', '同意'],
  retry: ['重试'],
  mute: ['静音'],
  help: ['帮助'],
} as const

export type Command = keyof typeof COMMANDS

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
