import { z } from 'zod'

/** A mapping that refuses unknown keys, and that may be left out or left empty (`key:`). */
export const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.strictObject(shape))

export const globs = z.array(z.string().min(1)).default([])
