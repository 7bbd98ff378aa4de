import { useQuery } from '@tanstack/react-query'
import { api } from '../server/api.ts'

export const useTicket = (id: number) =>
  useQuery({ queryKey: ['ticket', id], queryFn: () => api('GET /tickets/:id', { params: { id } }) })
