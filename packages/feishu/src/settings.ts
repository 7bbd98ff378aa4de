export interface FeishuSettings {
  appId: string
  appSecret: string
  /** The origin of the API: Feishu's, Lark's, or a private deployment's. */
  domain: string
  /** With these, events come by webhook. Without, over the long connection. */
  webhook: { encryptKey: string; verificationToken: string } | null
  /** A connection that says nothing for this long after a ping is replaced. */
  pingTimeoutSeconds: number
}
