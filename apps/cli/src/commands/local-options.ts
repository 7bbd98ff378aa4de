import { Option } from 'commander'

/** The settings of a local repository, for `ask` and `doctor`. */
export const localOptions = () => [
  new Option('--prepare <command>', "a local repository's install command, or off"),
  new Option('--verify <command>', "a local repository's test command, or off"),
  new Option(
    '--set <key=value>',
    'another of its settings, such as hooks=off; repeatable',
  ).argParser((pair, earlier: string[] | undefined) => [...(earlier ?? []), pair]),
]
