export type { FeishuSettings } from './settings.ts'
