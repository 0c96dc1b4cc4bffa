MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{value}} *a* [b](c) $$d$$"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
