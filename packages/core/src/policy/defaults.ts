const FLASH = { price: { input: 0.3, cachedInput: 0.006, output: 1.2 } }

/** DeepSeek's peak prices, so that a budget holds at any hour. */
export const DEFAULT_MODELS = {
  'deepseek-flash': FLASH,
  // An older name, which DSH uses by default and Flash serves.
  'deepseek-v4-flash': FLASH,
  'deepseek-v4-pro': { price: { input: 1.32, cachedInput: 0.044, output: 3.96 } },
}

export const DEFAULT_MODEL = 'deepseek-flash'

const READING_TURN = { steps: 20, toolCalls: 20, stallSteps: 6, graceSteps: 8, jobMinutes: 2 }
const SMALL_TURN = { steps: 20, toolCalls: 40, stallSteps: 6, graceSteps: 8, jobMinutes: 5 }
const ORDINARY_TURN = { steps: 50, toolCalls: 100, stallSteps: 10, graceSteps: 12, jobMinutes: 15 }
const HARD_TURN = { steps: 100, toolCalls: 200, stallSteps: 20, graceSteps: 20, jobMinutes: 30 }

export const DEFAULT_PROFILES = {
  question: {
    when: 'A question about the code, to be answered without changing it.',
    write: false,
    effort: 'low',
    budget: { cost: 0.25, tokens: 1_500_000, minutes: 10, ...READING_TURN },
  },
  review: {
    when: 'A review of a pull request or of some code, without changing it.',
    write: false,
    effort: 'low',
    budget: { cost: 0.25, tokens: 1_500_000, minutes: 6, ...READING_TURN },
  },
  'small-change': {
    when: 'A clear change to a file or two: a typo, a setting, a small fix.',
    write: true,
    effort: 'low',
    budget: { cost: 0.5, tokens: 2_000_000, minutes: 15, ...SMALL_TURN },
  },
  change: {
    when: 'An ordinary bug fix, feature or refactoring.',
    write: true,
    effort: 'low',
    budget: { cost: 2, tokens: 10_000_000, minutes: 45, ...ORDINARY_TURN },
  },
  'hard-change': {
    when: 'Concurrency, data migrations, permissions, or hard performance work.',
    write: true,
    effort: 'high',
    budget: { cost: 5, tokens: 25_000_000, minutes: 90, ...HARD_TURN },
  },
} as const

/** Files that decide what CI runs with the repository's secrets, and who must review. */
export const DEFAULT_PROTECTED_PATHS = [
  '.github/workflows/**',
  '.github/actions/**',
  '**/CODEOWNERS',
  '.gitmodules',
]
