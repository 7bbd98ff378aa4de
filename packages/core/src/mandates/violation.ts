/** Why commits may not leave. It names a file, and never quotes one. */
export type Violation =
  | { kind: 'read-only' }
  /** `content` identifies the path's mode and blob, before and after. 0.1.0 did not record it. */
  | { kind: 'outside-paths' | 'excluded' | 'protected'; path: string; content?: string }
  /** The path ends up as approved, but an earlier commit has other content in it. */
  | { kind: 'unapproved-history'; path: string }
  /** A symbolic link that leads out of the repository or into its git directory. */
  | { kind: 'symlink'; path: string }
  /** A submodule is moved to a commit that its own repository does not have. */
  | { kind: 'unknown-commit'; path: string }
  /** A new LFS file, whose content a bundle cannot bring to a local repository. */
  | { kind: 'local-lfs'; path: string }
  | SecretFinding
  /** Its message would ping somebody, or close an issue that is not the Ticket's. */
  | { kind: 'message'; commit: string }
  /** `content` identifies the whole change. */
  | { kind: 'too-many-files' | 'too-many-lines'; count: number; limit: number; content?: string }
  | { kind: 'too-many-bytes'; count: number; limit: number }
  /** Git itself refuses the commits, or they do not descend from the repository's history. */
  | { kind: 'malformed'; detail: string }

/**
 * Text that must not be published. `content` identifies it within its file, for a teammate's ruling.
 * Remit's own credentials have none, so nobody can pass them. 0.1.0 recorded no line or rule.
 */
export type SecretFinding =
  /** `path` is null for a commit's message or header. There is no `line` then, or in a file's name. */
  | {
      kind: 'secret'
      path: string | null
      commit: string
      line?: number
      rule?: string
      content?: string
    }
  /** The agent has written back a mask that it was shown. */
  | { kind: 'mask'; path: string; commit: string; line: number; content?: string }
