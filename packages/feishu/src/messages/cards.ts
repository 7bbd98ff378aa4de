import {
  memoryCommandFor,
  offeredCommands,
  planToken,
  renderNotice,
  shownState,
  stateName,
  type Language,
  type Notice,
  type TicketStatus,
} from '@remit/core'
import { z } from 'zod'
import { id } from './message.ts'
import type { Address } from './place.ts'

type TextNotice = Exclude<Notice, { type: 'acknowledged' }>

interface Audience {
  address: Address
  language: Language
  botName: string
  /** The bot receives only the replies that mention it. */
  needsMention: boolean
}

export interface Form {
  msg_type: 'interactive' | 'text'
  content: string
}

const COLOURS: Partial<Record<ReturnType<typeof stateName>, string>> = {
  queued: 'blue',
  running: 'blue',
  review: 'green',
  idle: 'green',
  merged: 'purple',
  failed: 'red',
  stopped: 'grey',
  closed: 'grey',
  dismissed: 'grey',
  expired: 'grey',
}

/** What a button sends back when it is clicked. It grants nothing: the clicker is checked then. */
export const buttonValue = z.object({
  rootId: id.nullable(),
  inTopic: z.boolean(),
  isDirect: z.boolean(),
  language: z.enum(['en', 'zh']),
  /** Absent from the button that submits an answer. */
  action: z
    .object({
      command: z.enum([
        'stop',
        'continue',
        'go-ahead',
        'start-anyway',
        'approve',
        'not-secret',
        'publish',
        'discard',
        'retry',
      ]),
      ticketId: z.int().positive(),
      /** The Ticket's state token. */
      occasion: z.string(),
    })
    .optional(),
  /** A command that the click says in the clicker's name, such as `apply draft 3`. */
  says: z.string().max(40).optional(),
  /** The agent's question that the answer is to. */
  asked: z.object({ ticketId: z.int().positive(), position: z.int() }).optional(),
})

type ButtonValue = z.output<typeof buttonValue>

/** A form's submit button may come back with its name and no value, so the name repeats the value. */
const answerName = ({ language, inTopic, isDirect, asked, rootId }: ButtonValue) =>
  ['answer', language, +inTopic, +isDirect, asked?.ticketId, asked?.position, rootId].join('_')

const ANSWER_NAME = /^answer_(en|zh)_([01])_([01])_(\d*)_(\d*)_(.*)$/

export function valueFromName(name: string): ButtonValue {
  const [, language, inTopic, isDirect, ticketId, position, rootId] = ANSWER_NAME.exec(name) ?? []
  return buttonValue.parse({
    language,
    inTopic: inTopic === '1',
    isDirect: isDirect === '1',
    asked: ticketId ? { ticketId: Number(ticketId), position: Number(position) } : undefined,
    rootId: rootId || null,
  })
}

/** A notice as a card, and the plainer forms to try in turn if Feishu refuses it. */
export function renderForms(
  notice: TextNotice,
  audience: Audience,
  marker: string,
): Record<'card' | 'text' | 'masked' | 'minimal', Form> {
  const { language, botName, needsMention } = audience
  const words = WORDS[language]
  const invitesReply = ['status', 'question', 'plan', 'result', 'answer'].includes(notice.type)
  const text = [
    renderNotice(notice, { language, mention: `@${botName}`, sanitize: shorten }),
    ...(needsMention && invitesReply ? [words.mentionToReply] : []),
  ].join('\n\n')

  const card = {
    schema: '2.0',
    config: { update_multi: true, enable_forward: false },
    header: notice.type === 'status' ? header(notice.ticket) : undefined,
    body: {
      elements: [
        { tag: 'markdown', element_id: marker, content: cardMarkdown(text) },
        ...controls(notice, audience),
      ],
    },
  }
  const link = 'pullRequest' in notice ? (notice.pullRequest?.url ?? '') : ''
  return {
    card: { msg_type: 'interactive', content: JSON.stringify(card) },
    text: textForm(text),
    masked: textForm(`${withoutContacts(text)}\n\n${words.masked}`),
    minimal: textForm(`${words.withheld} ${link}`.trim()),
  }
}

const textForm = (text: string): Form => ({
  msg_type: 'text',
  content: JSON.stringify({ text: withoutMentions(text) }),
})

const plain = (content: string) => ({ tag: 'plain_text', content })

const header = ({ repository, status }: TicketStatus) => ({
  title: plain(repository),
  template: COLOURS[stateName(status)] ?? 'orange',
})

function controls(notice: TextNotice, { address, language }: Audience): object[] {
  const words = WORDS[language]
  const { rootId, inTopic, directWith } = address
  const here = { rootId, inTopic, isDirect: directWith !== null, language }

  function button(label: string, about: Pick<ButtonValue, 'action' | 'asked' | 'says'>) {
    const value: ButtonValue = { ...here, ...about }
    const type = ['stop', 'discard'].includes(about.action?.command ?? '') ? 'danger' : 'primary'
    return { tag: 'button', text: plain(label), type, behaviors: [{ type: 'callback', value }] }
  }

  function commandButtons({ id, status, occasion, finding, commands }: TicketStatus, prefix = '') {
    return (commands ?? offeredCommands({ status, refusal: null })).map((command) => {
      const action = { command, ticketId: id, occasion }
      if (command === 'not-secret') {
        const where = [finding?.path, finding?.line].filter(Boolean).join(':') || undefined
        return button(prefix + words.notSecret(where), { action })
      }
      const addsBudget = ['budget', 'turn-limit'].includes(shownState(status))
      const label = addsBudget ? words.moreBudget : words.buttons[command]
      return button(prefix + label, { action })
    })
  }

  switch (notice.type) {
    case 'status':
      return commandButtons(notice.ticket)
    case 'which':
      return notice.tickets.flatMap((ticket) =>
        commandButtons(ticket, `${words.ticket(ticket.id)} · `),
      )
    case 'plan': {
      const { ticketId } = notice.plan
      const action = { command: 'go-ahead', ticketId, occasion: planToken(notice.plan) } as const
      return [button(words.buttons['go-ahead'], { action })]
    }
    case 'draft':
    case 'notes': {
      const says = memoryCommandFor(notice, language)
      return says ? [button(notice.type === 'draft' ? words.apply : words.accept, { says })] : []
    }
    case 'question': {
      const input = { tag: 'input', name: 'answer', required: true, width: 'fill' }
      const submit = {
        ...button(words.answer, { asked: notice.asked }),
        name: answerName({ ...here, asked: notice.asked }),
        form_action_type: 'submit',
      }
      return [{ tag: 'form', name: 'question', elements: [input, submit] }]
    }
    default:
      return []
  }
}

/** A text message holds 150 KB. At three bytes a character, this leaves room for Remit's words. */
const MAX_CHARS = 40_000

const CODE_OR_MARKUP = /(?<!`)(`+)(?!`)[^]*?(?<!`)\1(?!`)|<|!(?=\[)/g

/** Shortens a model's or a user's Markdown to what a text message can hold. */
function shorten(markdown: string): string {
  if (markdown.length <= MAX_CHARS) return markdown
  return `${markdown.slice(0, MAX_CHARS).toWellFormed()}\n\n…`
}

/** Also in code, because Feishu does not document what it treats as code. */
const withoutMentions = (text: string) => text.replaceAll(/<(?=\s*\/?\s*(?:at|person)\b)/gi, '＜')

/** Outside code, Feishu reads `<` as a tag, and refuses a card with an external image. */
const cardMarkdown = (markdown: string) =>
  withoutMentions(markdown).replaceAll(
    CODE_OR_MARKUP,
    (match) => ({ '<': '&#60;', '!': '' })[match] ?? match,
  )

const EMAIL = /(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+/g
const LONG_NUMBER = /(?<![\w/])\+?\d(?:[ -]?\d){9,}(?!\w)/g

/** A tenant's filter may refuse a whole message for one e-mail address or phone number. */
const withoutContacts = (text: string) =>
  text.replaceAll(EMAIL, '***').replaceAll(LONG_NUMBER, '***')

const en = {
  ticket: (id: number) => `Ticket ${id}`,
  buttons: {
    stop: 'Stop',
    continue: 'Continue',
    'go-ahead': 'Go ahead',
    'start-anyway': 'Start anyway',
    approve: 'Approve',
    publish: 'Publish',
    discard: 'Discard',
    retry: 'Retry',
  },
  notSecret: (where = "the commit's message") => `Not a secret: ${where}`,
  moreBudget: 'Grant more budget',
  answer: 'Answer',
  apply: 'Apply',
  accept: 'Remember it',
  received: 'Received',
  mentionToReply: '@ me to reply: I see only the messages here that mention me.',
  masked:
    "Feishu's filter refused this, so *** stands for addresses and numbers. The panel has it in full.",
  withheld:
    'Feishu would not take my message. The panel has it on the Ticket, and says why under Pending.',
}

const zh: typeof en = {
  ticket: (id) => `工单 ${id}`,
  buttons: {
    stop: '停止',
    continue: '继续',
    'go-ahead': '按计划执行',
    'start-anyway': '不用等了',
    approve: '批准',
    publish: '发布',
    discard: '丢弃',
    retry: '重试',
  },
  notSecret: (where = '提交说明') => `不是密钥：${where}`,
  moreBudget: '追加预算',
  answer: '回答',
  apply: '应用',
  accept: '记住',
  received: '已收到',
  mentionToReply: '回复时请 @ 我：在这里我只能看到提及我的消息。',
  masked: '原文被飞书的内容过滤拦截，其中的邮箱和号码已用 *** 代替。完整内容见面板。',
  withheld: '飞书未接受我的消息。全文见面板中的工单，原因见“待处理”。',
}

/** What Remit says only in Feishu. */
export const WORDS = { en, zh }
