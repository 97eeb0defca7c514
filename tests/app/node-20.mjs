// The conformance tool imports fs.globSync, which Node has only from 22 and which our scenarios never call.

import { register } from 'node:module';
import fs from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const source = "export * from 'node:fs'; export { default } from 'node:fs'; export const globSync = undefined;";

export const resolve = (name, context, next) =>
  name === 'fs' ? { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true } : next(name, context);

if (isMainThread && !fs.globSync) register(import.meta.url);
