import { z } from 'zod'
import type { Api } from './make-api.ts'
import { unlessGone } from './refusal.ts'

const reference = z.object({ object: z.object({ sha: z.string() }) })

/** Null if there is no such branch. */
export async function branchHead(api: Api, repository: string, branch: string) {
  const route = 'GET /repos/{owner}/{repo}/git/ref/{ref}'
  const answer = await unlessGone(api.request(repository, route, { ref: `heads/${branch}` }))
  return answer && reference.parse(answer.data).object.sha
}
