"""Using a page as a person does."""

from playwright.sync_api import expect


def done(page, message):
    """Waits for the message that follows an action, and until the page takes the next one."""
    expect(page.locator("dialog[open] [role=alert], #toast").first).to_contain_text(message)
    press(page)


def press(page, *keys):
    page.locator("body:not([aria-busy])").wait_for()
    for key in keys:
        page.keyboard.press(key)


def open_first_item(page):
    page.get_by_role("region", name="Items").get_by_role("listitem").first.click()
    page.wait_for_url("**/inbox?item=*")
    return page
