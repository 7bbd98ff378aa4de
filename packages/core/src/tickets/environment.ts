/** The version of a toolchain that a repository's commands get. */
export interface ToolVersion {
  tool: string
  /** Null if the machine has none. */
  version: string | null
  /** What the repository asks for, and in which file. `isMet` is false if that is not installed. */
  pin?: { wanted: string; file: string; isMet: boolean }
}
