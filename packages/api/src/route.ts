import type { z } from 'zod'
import type { AccessRole } from './access.ts'

export interface Route {
  summary: string
  /** The least role that may call it. */
  role: AccessRole | 'anyone'
  /** It concerns every repository, so a caller who is limited to some may not use it. */
  deploymentWide?: true
  params?: z.ZodType
  query?: z.ZodType
  body?: z.ZodType
  /** For a body that may be larger than a megabyte. */
  maxBodyBytes?: number
  response: z.ZodType
  /** Its answer holds a new secret, which must not be masked. */
  reveals?: true
  /** It answers with server-sent events, whose data is each a `response`. */
  stream?: true
}

/** By method and path, as `GET /tickets/:id`. Paths are under `/api`. */
export type RouteTable = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Route>
