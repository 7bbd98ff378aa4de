import { createPatch } from 'diff'
import { Diff } from '../text/diff.tsx'

export const PolicyDiff = ({ before, after }: { before: string; after: string }) => (
  <Diff patch={createPatch('policy.yml', before, after)} />
)
