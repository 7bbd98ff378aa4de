import type { FastifyInstance } from 'fastify'
import { runGit } from './git/git.ts'
import type { State } from './state.ts'

type Download = { Params: { owner: string; repo: string; '*': string } }

/**
 * A public repository's source archives and raw files. GitHub redirects each to a host of its own
 * (docs: "Downloading source code archives"), and the stand-in to a path.
 */
export function serveDownloads(server: FastifyInstance, state: State): void {
  const commands = {
    archive(rest: string, repo: string) {
      const ref = rest.replace(/\.tar\.gz$/, '')
      return ['archive', '--format=tar.gz', `--prefix=${repo}-${ref.split('/').at(-1)}/`, ref]
    },
    raw: (rest: string) => ['cat-file', 'blob', rest.replace('/', ':')],
  }
  for (const [kind, command] of Object.entries(commands)) {
    server.get(`/:owner/:repo/${kind}/*`, (request, reply) =>
      reply.redirect(`/codeload${request.url}`),
    )
    server.get<Download>(`/codeload/:owner/:repo/${kind}/*`, async ({ params }, reply) => {
      const repository = state.repositories.get(`${params.owner}/${params.repo}`.toLowerCase())
      if (!repository || repository.private) return reply.code(404).send('Not Found')
      const { stdout, failed } = await runGit('git', command(params['*'], repository.name), {
        cwd: repository.gitDirectory,
        encoding: 'buffer',
        stripFinalNewline: false,
        reject: false,
      })
      return failed ? reply.code(404).send('Not Found') : reply.send(Buffer.from(stdout))
    })
  }
}
