import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { defineConfig, type Plugin } from 'vite'

/** Puts a `.gz` beside each file, so that the router spends nothing on compressing. */
const precompress: Plugin = {
  name: 'precompress',
  writeBundle({ dir = '' }, bundle) {
    for (const file of Object.keys(bundle).map((name) => join(dir, name))) {
      writeFileSync(`${file}.gz`, gzipSync(readFileSync(file)))
    }
  },
}

export default defineConfig({
  plugins: [precompress],
  build: {
    // The Content-Security-Policy allows no `data:` addresses.
    assetsInlineLimit: 0,
    // The first to have `light-dark()`.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
})
