// The team server's pages, in a real browser: an invitation, then `remem login`.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { assertAccessible, press, scratchHome, sees, startBrowser } from './support.mjs';

const PASSWORD = 'correct horse é staple';

async function firstLink(output) {
  for await (const line of createInterface(output)) {
    const link = line.match(/http:\S+/)?.[0];
    if (link) return link;
  }
}

for (const colorScheme of ['light', 'dark']) {
  test(`a newcomer joins, signs in and consents, in ${colorScheme}`, async (t) => {
    const { remem, start, remove } = scratchHome();
    const [browser, server] = [await startBrowser(), start(['serve', '--listen', '127.0.0.1:0'], 'ignore')];
    t.after(() => Promise.all([browser.close(), server.kill() && once(server, 'exit')]).then(remove));
    const { origin } = new URL(await firstLink(server.stdout));
    const page = await browser.newPage({ colorScheme, viewport: { width: 380, height: 760 } });
    const enter = async (label, text, button) => {
      await assertAccessible(page);
      await page.getByLabel(label).fill(text);
      await press(page, button);
    };

    for (const [workspace, label] of [['acme', 'Choose a password'], ['other', 'Your password']]) {
      remem(['team', 'create', workspace]);
      await page.goto(remem(['team', 'invite', workspace, 'writer']).trim());
      await enter(label, PASSWORD, 'Continue');
      await sees(page, `You have joined ${workspace}`);
    }
    await sees(page, `remem login ${origin}`);
    await assertAccessible(page);

    const login = start(['login', origin], 'pipe');
    const ended = once(login, 'exit');
    await page.goto(await firstLink(login.stderr));
    await page.getByLabel('Name').fill('writer');
    await enter('Password', 'not the password', 'Sign in');
    await sees(page, 'The name or the password is wrong');
    await enter('Password', PASSWORD, 'Sign in');
    await sees(page, 'remem asks to use');
    await assertAccessible(page);
    await page.getByLabel('other').check();
    await page.getByLabel('Save, retire').uncheck();
    await press(page, 'Allow');
    await sees(page, 'You can close this tab');
    assert.deepEqual(await ended, [0, null]);
    assert.match(remem(['status']), /signed in to other at \S+ as writer \(reader\)/);
  });
}
