import { execa } from 'execa'

/** Whether some process has this in its command line. */
export const isRunning = async (marker) =>
  !(await execa('pgrep', ['-f', marker], { reject: false })).failed
