import { ApiError, found } from '../api-error.ts'
import { profileJson } from '../json/accounts.ts'
import type { Routes } from './call.ts'

export const userRoutes: Routes = {
  'GET /user'({ state, grant }) {
    if (grant.installation) throw new ApiError(403, 'Resource not accessible by integration')
    return { body: profileJson(state, grant.login) }
  },

  'GET /users/{username}'({ state, params: { username = '' } }) {
    return { body: profileJson(state, found(state.accounts.get(username.toLowerCase())).login) }
  },
}
