export type GitHubAuth =
  | { kind: 'app'; appId: string; privateKey: string }
  | { kind: 'token'; token: string }

export interface GitHubSettings {
  /** By default github.com's. GitHub Enterprise Server's is `https://HOST/api/v3`. */
  apiUrl?: string
  /** Without one, no delivery is accepted. */
  webhookSecret?: string
  /** Between polls. By default 10, or 120 beside webhooks. */
  pollSeconds?: number
  /** By default 180, which is what github.com allows. */
  writesPerMinute?: number
  /** Null: deliveries are still received, and whatever needs the API throws. */
  auth: GitHubAuth | null
}
