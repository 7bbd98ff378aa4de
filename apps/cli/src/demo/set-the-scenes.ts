import type { Issue } from '@remit/simulator'
import { SCENES, SUGGESTED } from './scenes.ts'
import { until, type Stage } from './stage.ts'

/** Fills the panel, and returns the issue on which a visitor is invited to comment. */
export async function setTheScenes(stage: Stage): Promise<Issue> {
  const { shop, api } = stage
  for (const { author, issue, words } of SCENES) {
    await shop.openIssue(author, { title: issue, body: words })
  }
  await until(stage, 'the work for the panel to show', async () => {
    const decisions = await api('GET /decisions')
    const { queue } = await api('GET /status')
    return (
      Object.values(queue).every((waiting) => waiting === 0) &&
      decisions.every(({ outcome }) => outcome !== 'batched')
    )
  })
  return shop.openIssue(SUGGESTED.author, { title: SUGGESTED.issue })
}
