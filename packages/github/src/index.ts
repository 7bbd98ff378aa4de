export { makeGitHub, type GitHub } from './make-github.ts'
export { readMessage } from './markdown/read-message.ts'
export { pollSecondsOf } from './polling/listen.ts'
export type { GitHubSettings } from './settings.ts'
