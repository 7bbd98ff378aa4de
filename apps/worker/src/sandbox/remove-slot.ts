import { execa } from 'execa'

/**
 * Deletes a slot whose sandboxes have ended. Unlike `fs.rm`, these two tools cope with paths of any
 * depth; neither follows a link that it meets on the way.
 */
export async function removeSlot(dir: string): Promise<void> {
  const { failed } = await execa('rm', ['-rf', '--', dir], { reject: false, stdio: 'ignore' })
  if (!failed) return
  await execa('chmod', ['-R', 'u+rwX', '--', dir])
  await execa('rm', ['-rf', '--', dir])
}
