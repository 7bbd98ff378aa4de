import { createServer } from 'node:http'
import { Queue } from 'bullmq'
import { Redis } from 'ioredis'
import { createNodeMiddleware, createProbot } from 'probot'

// The usual receiver: Probot checks a delivery, and answers once Redis has it on disk.
const connection = new Redis(process.env.QUEUE_URL, { maxRetriesPerRequest: null })
const queue = new Queue('events', { connection })
const middleware = await createNodeMiddleware(
  (app) => app.on('issue_comment', ({ id, payload }) => queue.add('event', payload, { jobId: id })),
  { probot: createProbot(), webhooksPath: '/webhooks/github' },
)
const server = createServer(middleware).listen(0, '127.0.0.1', () =>
  console.log(`listening on http://127.0.0.1:${server.address().port}`),
)
