import { randomBytes } from 'node:crypto'
import {
  isUpload,
  policyOf,
  repositorySchema,
  UPLOAD_PREFIX,
  type Policy,
  type RepositoryPolicy,
} from '@remit/core'
import { and, desc, eq, getTableColumns } from 'drizzle-orm'
import { only, type Db, type Tx } from './db.ts'
import { endTicket } from './life-cycle.ts'
import { applyPolicy, currentPolicy } from './policies.ts'
import { isLiveTicket, publications, tickets, uploads } from './schema/index.ts'
import { lockTicket } from './tickets.ts'

const MAX_LABEL_CHARS = 40

const { pack, ...withoutPack } = getTableColumns(uploads)

/** Returns the generated repository name, which contains `label`. */
export async function saveUpload(
  tx: Tx,
  label: string,
  upload: Omit<typeof uploads.$inferInsert, 'repository'>,
): Promise<string> {
  // A Mandate needs a Policy version, so an empty Policy is stored if there is none.
  if ((await currentPolicy(tx)).version === 0) await applyPolicy(tx, '', 'remit')
  const words = label.toLowerCase().match(/[a-z\d]+/g) ?? ['repository']
  const name = `${words.join('-').slice(0, MAX_LABEL_CHARS)}-${randomBytes(4).toString('hex')}`
  const repository = UPLOAD_PREFIX + name
  await tx.db.insert(uploads).values({ ...upload, repository })
  return repository
}

export const findUpload = async ({ db }: Db, repository: string) =>
  (await db.select(withoutPack).from(uploads).where(eq(uploads.repository, repository))).at(0)

export const uploadedPack = async ({ db }: Db, repository: string) =>
  only(await db.select({ pack }).from(uploads).where(eq(uploads.repository, repository))).pack

/** As `policyOf`, with the settings that came with an upload. One that was discarded is not served. */
export async function policyWithSettings(
  store: Db,
  policy: Policy,
  repository: string,
): Promise<RepositoryPolicy | undefined> {
  if (!isUpload(repository)) return policyOf(policy, repository)
  const upload = await findUpload(store, repository)
  return upload && repositorySchema.parse(upload.commands)
}

/** Its bundle holds all the commits since the upload. */
export async function latestPublicationIn({ db }: Db, repository: string) {
  const rows = await db
    .select(getTableColumns(publications))
    .from(publications)
    .innerJoin(tickets, eq(tickets.id, publications.ticketId))
    .where(and(eq(tickets.repository, repository), eq(publications.state, 'published')))
    .orderBy(desc(publications.id))
    .limit(1)
  return rows.at(0)
}

export async function discardUpload(tx: Tx, repository: string): Promise<void> {
  const live = await tx.db
    .select({ id: tickets.id })
    .from(tickets)
    .where(and(eq(tickets.repository, repository), isLiveTicket))
  for (const { id } of live) await endTicket(tx, await lockTicket(tx, id), 'closed')
  await tx.db.delete(uploads).where(eq(uploads.repository, repository))
}
