"""Opens a page in Chromium, clicks the nodes with these titles, and prints what a person would see, as JSON."""

import json
import os
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def main(page_file: str, *titles: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])
        page = browser.new_context(offline=True, viewport={"width": 1280, "height": 760}).new_page()
        requests: list[str] = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(page_file).resolve().as_uri())
        seen = {"first": page.inner_text("main")}
        for title in titles:
            page.locator("svg a", has_text=title).click()
            seen[title] = page.inner_text("main")
        page.screenshot(path=f"{page_file}.png")
        fills = "links => links.map(link => [link.querySelector('title').textContent, link.querySelector('rect').getAttribute('fill')])"
        tags = "all => [...new Set(all.map(element => element.localName))]"
        print(
            json.dumps(
                {
                    "seen": seen,
                    "title": page.title(),
                    "requests": len(requests),
                    "fills": dict(page.eval_on_selector_all("svg a", fills)),
                    "elements": page.eval_on_selector_all("*", tags),
                }
            )
        )


main(*sys.argv[1:])
