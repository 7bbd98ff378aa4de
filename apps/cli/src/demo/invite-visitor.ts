import open from 'open'
import { print } from '../terminal/print.ts'
import { setTheScenes } from './set-the-scenes.ts'
import type { Stage } from './stage.ts'

/** Leaves work in the panel, opens it, and says where to write a comment. */
export async function inviteVisitor(stage: Stage, dataDir: string): Promise<void> {
  print('\nLeaving some work for you in the panel...')
  const issue = await setTheScenes(stage)
  const { url } = await stage.api('POST /session/link')
  const remit = process.env.npm_package_name === 'remit-router' ? 'npm run -s remit --' : 'remit'
  print(`
The panel (this link signs you in once):
  ${url}
Post a comment here, and watch it become a pull request:
  ${issue.url}
The CLI works too, and \`login\` prints another link:
  REMIT_DATA_DIR=${dataDir} ${remit} pending
Ctrl-C ends the demo.`)
  // Where there is no browser to open, the link above is enough.
  if (process.stdout.isTTY) await open(url).catch(() => {})
}
