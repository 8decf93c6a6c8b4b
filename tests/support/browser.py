"""Debian's Chromium on a gateway's console."""

import shutil
from contextlib import asynccontextmanager

import aiohttp
from axe_playwright_python.base import AXE_SCRIPT
from playwright.async_api import async_playwright, expect

from dsh_switchboard.terminal.wire import Contact
from dsh_switchboard.testing.waiting import PATIENCE

# It resolves no name, so it reaches nothing but loopback addresses.
_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
]
# Only the violations leave the page: the whole report is slow to carry over.
_AUDIT = f"""async () => {{
  {AXE_SCRIPT}
  const {{ violations }} = await axe.run({{ preload: false, resultTypes: ["violations"] }})
  return violations.map((each) => [each.id, each.nodes.slice(0, 3).map((node) => node.html.slice(0, 120))])
}}"""


@asynccontextmanager
async def chromium():
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the first is lighter
        browser = await playwright.chromium.launch(executable_path=program, args=_ARGUMENTS)
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def logged_in(browser, gateway, **options):
    """By a one-time link. No script may fail, and none may break the content policy."""
    contact, faults = Contact(**gateway.contact), []
    async with aiohttp.request("POST", f"{contact.url}/login-link", headers=contact.headers) as reply:
        link = await reply.text()
    async with await browser.new_context(
        base_url=gateway.contact["url"], **{"locale": "en"} | options
    ) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = await context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        await page.goto(link)
        await page.wait_for_url("/")
        yield page
    assert faults == []


async def violations(page):
    """What axe finds wrong with the page's accessibility."""
    return await page.evaluate(_AUDIT)
