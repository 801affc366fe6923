"""Using a page as a person does."""

import html
import re

from playwright.sync_api import expect


def done(page, message):
    """Waits for the message that follows an action, and until the page takes the next one."""
    expect(page.locator("dialog[open] [role=alert], #toast").first).to_contain_text(message)
    press(page)


def press(page, *keys):
    """A page ignores a press while it posts the one before, or shows something new, so this waits first."""
    page.locator("body:not([aria-busy], [data-unread])").wait_for()
    for key in keys:
        page.keyboard.press(key)


def click(page, button):
    press(page)
    page.get_by_role("button", name=button).first.click()


def open_first_item(page):
    page.get_by_role("region", name="Items").get_by_role("listitem").first.click()
    page.wait_for_url("**/inbox?item=*")
    return page


def hidden_fields(page_text, action):
    """What the first form with this action sends unseen."""
    form = re.search(rf'<form[^>]* action="{action}".*?</form>', page_text, re.S)[0]
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
    return {name: html.unescape(value) for name, value in found}


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())
