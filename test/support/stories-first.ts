import { join } from 'node:path'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

const STORIES = join(import.meta.dirname, '../')

const isStory = ({ moduleId }: TestSpecification) => Number(moduleId.startsWith(STORIES))

/** In a fresh clone Vitest goes by a file's size, and would leave some of the longest for last. */
export class StoriesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return files.toSorted((a, b) => isStory(b) - isStory(a))
  }
}
