import { randomBytes } from 'node:crypto'

/** Readable, and not taken by a person's branch or by one from another deployment. */
export function branchName(title: string): string {
  const words = title.toLowerCase().match(/[a-z\d]{1,20}/g) ?? []
  return `remit/${[...words.slice(0, 5), randomBytes(3).toString('hex')].join('-')}`
}
