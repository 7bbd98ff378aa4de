export { makeFeishu } from './make-feishu.ts'
export type { FeishuSettings } from './settings.ts'
